package fair

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"k8s.io/client-go/util/workqueue"
)

// orderOf takes an item's first letter for its namespace, and each "!" for a step of priority.
func orderOf(workers int) Order[string] {
	return Order[string]{Workers: workers, NamespaceOf: func(item string) string { return item[:1] },
		PriorityOf: func(item string) int32 { return int32(strings.Count(item, "!")) }}
}

func TestOrder(t *testing.T) {
	for name, test := range map[string]struct {
		workers      int
		hang         bool
		pushed, want string
	}{
		"namespaces take turns":              {1, false, "a1 a2 a3 b1 c1 b2", "a1 b1 c1 a2 b2 a3"},
		"a higher priority goes first":       {1, false, "a1 b1 b2! c1!! a2!", "c1!! b2! a2! b1 a1"},
		"one namespace gets half":            {4, true, "a1 a2 a3 a4", "a1 a2"},
		"and leaves a worker for each other": {4, true, "a1! a2! a3! b1 b2 c1 d1", "a1! a2! b1 c1"},
	} {
		order := orderOf(test.workers)
		for item := range strings.FieldsSeq(test.pushed) {
			order.Push(item)
		}
		var got []string
		for order.Ready() {
			item := order.Pop()
			if got = append(got, item); !test.hang {
				order.Done(item)
			}
		}
		if strings.Join(got, " ") != test.want || order.Idle() == test.hang || !test.hang && len(order.namespaces) > 0 {
			t.Errorf("%s: got %v, want %s, and %d namespaces are left", name, got, test.want, len(order.namespaces))
		}
	}
}

func TestQueueServesOthersWhileANamespaceHangs(t *testing.T) {
	const workers, items = 8, 100
	q := NewQueue("", workqueue.DefaultTypedControllerRateLimiter[string](), orderOf(workers))
	release, served := make(chan struct{}), make(chan string)
	var running sync.WaitGroup
	for range workers {
		running.Go(func() {
			for item, shutdown := q.Get(); !shutdown; item, shutdown = q.Get() {
				if item[0] == 'a' {
					<-release
				}
				served <- item
				q.Done(item)
			}
		})
	}
	for _, namespace := range "ab" {
		for i := range items {
			q.Add(fmt.Sprintf("%c%d", namespace, i))
		}
	}
	for _, namespace := range "ba" {
		for range items {
			if item := <-served; rune(item[0]) != namespace {
				t.Fatalf("got %s, want an item of %c", item, namespace)
			}
		}
		if namespace == 'b' {
			close(release)
		}
	}
	q.ShutDown()
	running.Wait()
}

func TestLocksExcludeWithinANamespaceOnly(t *testing.T) {
	var locks Locks
	var running sync.WaitGroup
	count := 0
	locks.Lock("a")
	for range 100 {
		running.Go(func() {
			locks.Lock("b")
			defer locks.Unlock("b")
			count++
		})
	}
	running.Wait()
	if locks.Unlock("a"); count != 100 || len(locks.byName) > 0 {
		t.Errorf("the count is %d, and %d locks are left", count, len(locks.byName))
	}
}
