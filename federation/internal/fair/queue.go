package fair

import (
	"sync"

	"k8s.io/client-go/util/workqueue"
)

// NewQueue returns a client-go work queue that hands its items out in this order. With a name it has the usual metrics.
func NewQueue[T comparable](name string, limiter workqueue.TypedRateLimiter[T], order Order[T]) workqueue.TypedRateLimitingInterface[T] {
	s := &storage[T]{order: order, changed: make(chan struct{}, 1)}
	q := &queue[T]{TypedInterface: workqueue.NewTypedWithConfig(workqueue.TypedQueueConfig[T]{Name: name, Queue: s}), storage: s}
	return workqueue.NewTypedRateLimitingQueueWithConfig(limiter, workqueue.TypedRateLimitingQueueConfig[T]{
		DelayingQueue: workqueue.NewTypedDelayingQueueWithConfig(workqueue.TypedDelayingQueueConfig[T]{Name: name, Queue: q}),
	})
}

// queue adds to client-go's queue that a worker waits while no waiting item may start.
type queue[T comparable] struct {
	workqueue.TypedInterface[T]
	storage *storage[T]
	// getting lets one worker at a time wait for storage.changed.
	getting sync.Mutex
}

func (q *queue[T]) Get() (item T, shutdown bool) {
	q.getting.Lock()
	defer q.getting.Unlock()
	for !q.ShuttingDown() {
		if q.storage.ready() {
			return q.TypedInterface.Get()
		}
		<-q.storage.changed
	}
	return item, true
}

func (q *queue[T]) Done(item T) {
	q.storage.change(func() { q.storage.order.Done(item) })
	q.TypedInterface.Done(item)
}

func (q *queue[T]) ShutDown() {
	q.TypedInterface.ShutDown()
	q.storage.change(func() {})
}

// storage is an Order as a workqueue.Queue.
type storage[T comparable] struct {
	mu      sync.Mutex
	order   Order[T]
	changed chan struct{}
}

func (s *storage[T]) change(edit func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit()
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

func (s *storage[T]) Push(item T) { s.change(func() { s.order.Push(item) }) }

// Touch leaves an item that is added again in its place.
func (*storage[T]) Touch(T) {}

func (s *storage[T]) Pop() T {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.order.Pop()
}

func (s *storage[T]) Len() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.order.Len()
}

func (s *storage[T]) ready() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.order.Ready()
}
