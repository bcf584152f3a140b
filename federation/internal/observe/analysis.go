package observe

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"shoal.dev/shoal/internal/protocol"
	"shoal.dev/shoal/scheduler"
)

// Pods sums up an owner's pods.
func (l *Ledger) Pods(owner Owner) scheduler.Pods {
	l.mu.Lock()
	defer l.mu.Unlock()
	var sum scheduler.Pods
	var oldest *wait
	for _, p := range l.podsOf(owner) {
		stranded := l.stranded(p)
		switch {
		case p.bound():
			sum.Bound++
			if p.ready {
				sum.Ready++
			}
			if stranded {
				sum.Stranded = append(sum.Stranded, scheduler.StrandedPod{Since: l.nodes[p.node].notReadySince, Ready: p.ready})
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
		if f := p.detail.failure; f != nil && (sum.Failure == "" || f.text < sum.Failure) {
			sum.Failure = f.text
		}
		if p.detail.stateful {
			sum.Ordinals = append(sum.Ordinals, scheduler.OrdinalPod{Ordinal: p.detail.ordinal, Ready: l.serving(p), Stranded: stranded})
		}
	}
	slices.SortFunc(sum.Unschedulable, time.Time.Compare)
	slices.SortFunc(sum.Stranded, func(a, b scheduler.StrandedPod) int {
		return cmp.Or(a.Since.Compare(b.Since), cmp.Compare(oneIf(a.Ready), oneIf(b.Ready)))
	})
	slices.SortFunc(sum.Ordinals, func(a, b scheduler.OrdinalPod) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
	return sum
}

// StatefulPods lists a StatefulSet's pods by rising ordinal.
func (l *Ledger) StatefulPods(owner Owner) []protocol.StatefulPod {
	l.mu.Lock()
	defer l.mu.Unlock()
	var pods []protocol.StatefulPod
	for _, p := range l.podsOf(owner) {
		if d := p.detail; d != nil && d.stateful {
			pods = append(pods, protocol.StatefulPod{Name: fmt.Sprintf("%s-%d", owner.Name, d.ordinal), Ordinal: d.ordinal,
				Revision: d.revision, Ready: l.serving(p), Terminating: p.terminating()})
		}
	}
	slices.SortFunc(pods, func(a, b protocol.StatefulPod) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
	return pods
}

// accountOf returns nil for an owner that has no account, such as the zero Owner.
func (l *Ledger) accountOf(owner Owner) *account {
	if owner.Kind == "" {
		return nil
	}
	return l.owners[owner]
}

func (l *Ledger) podsOf(owner Owner) []pod {
	if a := l.accountOf(owner); a != nil {
		return a.pods
	}
	return nil
}

func (l *Ledger) stranded(p pod) bool {
	return p.node != noNode && l.feeds[nodeFeed].known && !l.nodes[p.node].ready
}

func (l *Ledger) serving(p pod) bool { return p.ready && p.bound() && !l.stranded(p) }

func oneIf(condition bool) int32 {
	if condition {
		return 1
	}
	return 0
}
