package capacity

import (
	"cmp"
	"slices"
	"time"

	"shoal.dev/shoal/scheduler"
)

// Pods sums up an owner's pods.
func (l *Cache) Pods(owner WorkloadKey) scheduler.Pods {
	l.mu.Lock()
	defer l.mu.Unlock()
	var sum scheduler.Pods
	var oldest *wait
	for _, p := range l.podsOf(owner) {
		stranded := l.stranded(p)
		switch {
		case p.bound():
			sum.Bound++
			sum.Ready += oneIf(p.ready())
			if stranded {
				sum.Stranded = append(sum.Stranded, scheduler.StrandedPod{Since: l.nodes[p.node].notReadySince, Ready: p.ready()})
			}
		case p.node != noNode && !stranded:
			sum.Terminating++
		}
		if p.detail == nil {
			continue
		}
		if w := p.detail.wait; w != nil && !w.gated {
			sum.Unschedulable = append(sum.Unschedulable, w.start())
			if oldest == nil || cmp.Or(w.start().Compare(oldest.start()), cmp.Compare(w.message, oldest.message)) < 0 {
				oldest, sum.UnschedulableMessage = w, w.message
			}
		}
		if p.detail.stateful {
			sum.Ordinals = append(sum.Ordinals, scheduler.OrdinalPod{Ordinal: p.detail.ordinal, Ready: l.serving(p), Stranded: stranded,
				Terminating: p.terminating(), Revision: p.detail.revision})
		}
	}
	l.addAvailability(&sum, owner)
	slices.SortFunc(sum.Unschedulable, time.Time.Compare)
	slices.SortFunc(sum.Stranded, func(a, b scheduler.StrandedPod) int {
		return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(oneIf(a.Ready), oneIf(b.Ready)))
	})
	slices.SortFunc(sum.Ordinals, func(a, b scheduler.OrdinalPod) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
	return sum
}

// addAvailability says since when the owner's pods on Ready nodes have been Ready, or since when and why not.
func (l *Cache) addAvailability(sum *scheduler.Pods, owner WorkloadKey) {
	now := l.now()
	var first, last uint32
	var unavailable []*podDetail
	for _, p := range l.podsOf(owner) {
		if l.serving(p) {
			first, last = min(cmp.Or(first, p.readyAt), p.readyAt), max(last, p.readyAt)
		}
		if p.detail == nil || p.detail.unavailable == nil || l.stranded(p) {
			continue
		}
		u := p.detail.unavailable
		pod := scheduler.UnavailablePod{Since: u.start(), WasReady: u.wasReady}
		if back := l.nodes[p.node].readySince; back.After(pod.Since) {
			pod = scheduler.UnavailablePod{Since: back} // Its node was down, so it is only starting again.
		}
		if p.ready() {
			if pod.ReadyAgainAt = time.Unix(u.readyAgainAt, 0); now.Sub(pod.ReadyAgainAt) > briefRun {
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
		d := slices.MinFunc(unavailable, byWorthQuoting)
		if sum.UnavailableMessage = l.explain(d); d.failsNow() {
			sum.Failure = sum.UnavailableMessage
		}
	}
	if r, found := l.rejections[owner]; found && r.lasts(now) {
		sum.RejectedSince, sum.Failure = r.since, cmp.Or(sum.Failure, r.text)
	}
}

func (d *podDetail) failsNow() bool { return d.failure != nil && d.unavailable.readyAgainAt == 0 }

// byWorthQuoting puts first the pods that have failed, by name, and then those that have been unavailable longest.
func byWorthQuoting(a, b *podDetail) int {
	if a.failsNow() && b.failsNow() {
		return cmp.Compare(a.failure.text, b.failure.text)
	}
	return cmp.Or(cmp.Compare(oneIf(b.failsNow()), oneIf(a.failsNow())), a.unavailable.start().Compare(b.unavailable.start()),
		cmp.Compare(a.unavailable.text, b.unavailable.text))
}

// accountOf returns nil for an owner that has no account, such as the zero WorkloadKey.
func (l *Cache) accountOf(owner WorkloadKey) *account {
	if owner.Kind == "" {
		return nil
	}
	return l.owners[owner]
}

func (l *Cache) podsOf(owner WorkloadKey) []pod {
	if a := l.accountOf(owner); a != nil {
		return a.pods
	}
	return nil
}

func (l *Cache) stranded(p pod) bool {
	return p.node != noNode && l.feeds[nodeFeed].known && !l.nodes[p.node].ready
}

func (l *Cache) serving(p pod) bool { return p.ready() && p.bound() && !l.stranded(p) }

func oneIf(condition bool) int32 {
	if condition {
		return 1
	}
	return 0
}
