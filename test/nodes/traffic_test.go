package nodes_test

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/util/wait"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework"
	"shoal.dev/shoal/test/framework/nodes"
)

// get calls the test server at an IP address of the fleet, on a new connection, and returns "POD VERSION".
func get(ip string) (string, error) {
	c := http.Client{Transport: &http.Transport{DialContext: fleet.Dial, DisableKeepAlives: true}, Timeout: requestTimeout}
	response, err := c.Get("http://" + net.JoinHostPort(ip, strconv.Itoa(nodes.ServerPort)))
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s answered %s", ip, response.Status)
	}
	return strings.TrimSpace(string(body)), err
}

// traffic calls each of a workload's Ready pods five times a second, and never retries. Like a load balancer, it keeps
// the pods that it last knew of a member whose API server does not answer.
type traffic struct {
	mu sync.Mutex
	// answers has the version that each pod gave in a member's last round of calls.
	answers  map[string][]string
	rounds   map[string]int
	failures map[string][]string
}

// startTraffic returns once every member has had a round of calls. The calls go on until the spec ends.
func startTraffic(w v1.Workload) *traffic {
	GinkgoHelper()
	t := &traffic{answers: map[string][]string{}, rounds: map[string]int{}, failures: map[string][]string{}}
	running, stop := context.WithCancel(ctx)
	var callers sync.WaitGroup
	DeferCleanup(func() {
		stop()
		callers.Wait()
	})
	w = w.DeepCopyObject().(v1.Workload)
	for _, member := range fleet.Members {
		var endpoints []framework.Pod
		callers.Go(func() {
			wait.UntilWithContext(running, func(context.Context) {
				if pods, err := listPods(member, w); err == nil {
					endpoints = ready(pods)
				}
				t.call(member.Name, endpoints)
			}, 200*time.Millisecond)
		})
	}
	t.awaitRound()
	return t
}

func (t *traffic) call(member string, pods []framework.Pod) {
	var versions, failures []string
	for _, pod := range pods {
		answer, err := get(pod.Status.PodIP)
		if version, ok := strings.CutPrefix(answer, pod.Name+" "); err == nil && ok {
			versions = append(versions, version)
		} else {
			failures = append(failures, fmt.Sprintf("%s at %s: answer %q, error %v", pod.Name, time.Now().Format(time.StampMilli), answer, err))
		}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.answers[member], t.failures[member] = versions, append(t.failures[member], failures...)
	t.rounds[member]++
}

// awaitRound waits until each member has had a whole round of calls that began after now.
func (t *traffic) awaitRound() {
	GinkgoHelper()
	for _, member := range fleet.Members {
		rounds := func() int {
			t.mu.Lock()
			defer t.mu.Unlock()
			return t.rounds[member.Name]
		}
		Eventually(rounds).Should(BeNumerically(">=", rounds()+2))
	}
}

// answering counts the pods that answered in the last round: "0/3/3" is none in a, and 3 in each of b and c.
func (t *traffic) answering() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return fmt.Sprintf("%d/%d/%d", len(t.answers["a"]), len(t.answers["b"]), len(t.answers["c"]))
}

// versions lists what the pods answered in the last round, for a, then b, then c.
func (t *traffic) versions() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Concat(t.answers["a"], t.answers["b"], t.answers["c"])
}

// failed lists the requests that have failed in those members.
func (t *traffic) failed(members ...string) (all []string) {
	GinkgoHelper()
	t.awaitRound()
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, member := range members {
		all = append(all, t.failures[member]...)
	}
	return all
}
