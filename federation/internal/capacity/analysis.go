package capacity

import (
	"cmp"
	"slices"
	"time"

	"shoal.dev/shoal/scheduler"
)

// Pods sums up an owner's pods.
func (c *Cache) Pods(owner WorkloadKey) scheduler.Pods {
	c.mu.Lock()
	defer c.mu.Unlock()
	var sum scheduler.Pods
	var oldest *pendingState
	for _, p := range c.podsOf(owner) {
		stranded := c.stranded(p)
		switch {
		case p.bound():
			sum.Bound++
			sum.Ready += oneIf(p.ready())
			if stranded {
				sum.Stranded = append(sum.Stranded, scheduler.StrandedPod{Since: c.nodes[p.node].notReadySince, Ready: p.ready()})
			}
		case p.node != noNode && !stranded:
			sum.Terminating++
		}
		if p.detail == nil {
			continue
		}
		if w := p.detail.pendingState; w != nil && !w.gated {
			sum.Unschedulable = append(sum.Unschedulable, w.start())
			if oldest == nil || cmp.Or(w.start().Compare(oldest.start()), cmp.Compare(w.message, oldest.message)) < 0 {
				oldest, sum.UnschedulableMessage = w, w.message
			}
		}
		if p.detail.stateful {
			sum.Ordinals = append(sum.Ordinals, scheduler.OrdinalPod{Ordinal: p.detail.ordinal, Ready: c.serving(p), Stranded: stranded,
				Terminating: p.terminating(), Revision: p.detail.revision})
		}
	}
	c.addAvailability(&sum, owner)
	slices.SortFunc(sum.Unschedulable, time.Time.Compare)
	slices.SortFunc(sum.Stranded, func(a, b scheduler.StrandedPod) int {
		return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(oneIf(a.Ready), oneIf(b.Ready)))
	})
	slices.SortFunc(sum.Ordinals, func(a, b scheduler.OrdinalPod) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
	return sum
}

// addAvailability says since when the owner's pods on Ready nodes have been Ready, or since when and why not.
func (c *Cache) addAvailability(sum *scheduler.Pods, owner WorkloadKey) {
	now := c.now()
	var first, last uint32
	var unavailable []*podDetail
	for _, p := range c.podsOf(owner) {
		if c.serving(p) {
			first, last = min(cmp.Or(first, p.readyAt), p.readyAt), max(last, p.readyAt)
		}
		if p.detail == nil || p.detail.unavailable == nil || c.stranded(p) {
			continue
		}
		u := p.detail.unavailable
		pod := scheduler.UnavailablePod{Since: u.start(), WasReady: u.wasReady}
		if back := c.nodes[p.node].readySince; back.After(pod.Since) {
			pod = scheduler.UnavailablePod{Since: back} // Its node was down, so it is only starting again.
		}
		if p.ready() {
			if pod.ReadyAgainAt = time.Unix(u.readyAgainAt, 0); now.Sub(pod.ReadyAgainAt) > minReadyAfterCrash {
				continue
			}
		}
		sum.Unavailable, unavailable = append(sum.Unavailable, pod), append(unavailable, p.detail)
	}
	if first != 0 {
		sum.FirstReadyAt, sum.LastReadyAt = time.Unix(int64(first), 0), time.Unix(int64(last), 0)
	}
	slices.SortFunc(sum.Unavailable, func(a, b scheduler.UnavailablePod) int { return a.Since.Compare(b.Since) })

	if len(unavailable) > 0 {
		d := slices.MinFunc(unavailable, byRelevance)
		if sum.UnavailableMessage = c.explain(d); d.failsNow() {
			sum.Failure = sum.UnavailableMessage
		}
	}
	if r, found := c.rejections[owner]; found && r.lasts(now) {
		sum.RejectedSince, sum.Failure = r.since, cmp.Or(sum.Failure, r.text)
	}
}

func (d *podDetail) failsNow() bool { return d.failure != nil && d.unavailable.readyAgainAt == 0 }

// byRelevance puts first the pods that have failed, by name, and then those that have been unavailable longest.
func byRelevance(a, b *podDetail) int {
	if a.failsNow() && b.failsNow() {
		return cmp.Compare(a.failure.text, b.failure.text)
	}
	return cmp.Or(cmp.Compare(oneIf(b.failsNow()), oneIf(a.failsNow())), a.unavailable.start().Compare(b.unavailable.start()),
		cmp.Compare(a.unavailable.text, b.unavailable.text))
}

// stateOf returns nil for an owner without pods or a reservation, and for the zero WorkloadKey.
func (c *Cache) stateOf(owner WorkloadKey) *workloadState {
	if owner.Kind == "" {
		return nil
	}
	return c.workloads[owner]
}

func (c *Cache) podsOf(owner WorkloadKey) []pod {
	if state := c.stateOf(owner); state != nil {
		return state.pods
	}
	return nil
}

func (c *Cache) stranded(p pod) bool {
	return p.node != noNode && c.sources[nodeSource].known && !c.nodes[p.node].ready
}

func (c *Cache) serving(p pod) bool { return p.ready() && p.bound() && !c.stranded(p) }

func oneIf(condition bool) int32 {
	if condition {
		return 1
	}
	return 0
}
