package main

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"

	"shoal.dev/shoal/test/framework"
	"shoal.dev/shoal/test/framework/sandbox"
)

// goal is what the pods with one app label must come to.
type goal struct {
	app, image string
	replicas   int32
	// layout holds the count of each member that has any. It is nil where only the total is known.
	layout map[string]int32
	// numbered is true for a StatefulSet, whose pods must be the ordinals from 0 on.
	numbered bool
}

// judgePlan is nil when the pods are just what was asked for.
func judgePlan(pods []framework.Pod, goals []goal) error {
	byApp := map[string][]framework.Pod{}
	for _, pod := range pods {
		if !pod.Ready() {
			return fmt.Errorf("%s in %s is not Ready", pod.Name, pod.Member)
		}
		byApp[appOf(pod)] = append(byApp[appOf(pod)], pod)
	}
	for _, g := range goals {
		if err := g.judge(byApp[g.app]); err != nil {
			return err
		}
	}
	return nil
}

func (g goal) judge(pods []framework.Pod) error {
	layout, names := map[string]int32{}, map[string]bool{}
	for _, pod := range pods {
		if image := pod.Spec.Containers[0].Image; image != g.image {
			return fmt.Errorf("%s in %s runs %s, not %s", pod.Name, pod.Member, image, g.image)
		}
		layout[pod.Member]++
		names[pod.Name] = true
	}
	if len(pods) != int(g.replicas) {
		return fmt.Errorf("%s runs as %v, not as %d in all", g.app, layout, g.replicas)
	}
	if g.layout != nil && !maps.Equal(layout, g.layout) {
		return fmt.Errorf("%s runs as %v, not as %v", g.app, layout, g.layout)
	}
	for ordinal := range g.replicas {
		if name := fmt.Sprint(g.app, "-", ordinal); g.numbered && !names[name] {
			return fmt.Errorf("%s does not run", name)
		}
	}
	return nil
}

// write is a request of Shoal's in a member's audit log.
type write struct {
	member string
	sandbox.Write
}

// judgeSilence is nil when nothing but the canary was written. A request that changed nothing counts too.
func judgeSilence(writes []write) error {
	for _, w := range writes {
		if w.Name != canary {
			return fmt.Errorf("%s got a write at rest: %s", w.member, w.Write)
		}
	}
	return nil
}

// judgeStranger is nil when no write has reached the stranger, its ReplicaSet or its pod. Shoal may try to create its
// copy there, and be refused.
func judgeStranger(writes []write) error {
	for _, w := range writes {
		theirs := w.member == strangersMember && (w.Name == contested || strings.HasPrefix(w.Name, contested+"-"))
		if theirs && w.Code < http.StatusBadRequest && !w.DryRun {
			return fmt.Errorf("what is not Shoal's was touched in %s: %s", w.member, w.Write)
		}
	}
	return nil
}

// history is what happened between two rests. The clusters share one etcd, so versions order all of it.
type history struct {
	// before holds the pods at the first rest.
	before map[types.UID]framework.Pod
	events []podEvent
	asks   []ask
}

type podEvent struct {
	version int64
	pod     framework.Pod
	gone    bool
}

// ask is a state of a workload on the host, with the Ready pods that it lets no shrink go below.
type ask struct {
	version int64
	app     string
	floor   int32
}

// judge replays the events, and looks for a dip and for an ordinal in two members after each.
func (h history) judge() error {
	pods := map[types.UID]framework.Pod{}
	maps.Copy(pods, h.before)
	events := slices.SortedFunc(slices.Values(h.events), func(a, b podEvent) int { return cmp.Compare(a.version, b.version) })
	for i, e := range events {
		was, known := pods[e.pod.UID]
		if e.gone {
			delete(pods, e.pod.UID)
		} else {
			pods[e.pod.UID] = e.pod
			if twin, found := twinOf(e.pod, pods); found {
				return fmt.Errorf("promise 6: %s ran in %s and in %s at version %d", twin.Name, twin.Member, e.pod.Member, e.version)
			}
		}
		stopped := known && was.Ready() && (e.gone || !e.pod.Ready())
		ready, floor := countReady(appOf(e.pod), pods), h.floor(appOf(e.pod), e.version)
		if stopped && ready < floor {
			return fmt.Errorf("promise 1: stopping %s in %s at version %d left %d Ready, where at least %d were asked for%s",
				e.pod.Name, e.pod.Member, e.version, ready, floor, describe(appOf(e.pod), events[:i+1]))
		}
	}
	return nil
}

// describe lists one workload's pod events, each on a line of its own.
func describe(app string, events []podEvent) string {
	var text strings.Builder
	for _, e := range events {
		if appOf(e.pod) == app {
			fmt.Fprintf(&text, "\n  version %d: %s in %s: ready %t, gone %t, deleted %v",
				e.version, e.pod.Name, e.pod.Member, e.pod.Ready(), e.gone, e.pod.DeletionTimestamp)
		}
	}
	return text.String()
}

// floor is the lowest of the asks up to a version, not the last: a shrink for an earlier one may still be on its way.
func (h history) floor(app string, version int64) int32 {
	var floors []int32
	for _, a := range h.asks {
		if a.app == app && a.version <= version {
			floors = append(floors, a.floor)
		}
	}
	if len(floors) == 0 {
		return 0
	}
	return slices.Min(floors)
}

// twinOf finds the same ordinal in another member. A terminating pod may still run, and so counts.
func twinOf(pod framework.Pod, pods map[types.UID]framework.Pod) (framework.Pod, bool) {
	if pod.Labels[appsv1.PodIndexLabel] == "" {
		return framework.Pod{}, false
	}
	for _, other := range pods {
		if other.Name == pod.Name && other.Member != pod.Member {
			return other, true
		}
	}
	return framework.Pod{}, false
}

func countReady(app string, pods map[types.UID]framework.Pod) int32 {
	var ready int32
	for _, pod := range pods {
		if appOf(pod) == app && pod.Ready() {
			ready++
		}
	}
	return ready
}

func appOf(pod framework.Pod) string { return pod.Labels["app"] }
