package scheduler

import (
	"cmp"
	"slices"
)

// A StatefulSet's controller waits for ever for some pods that are not Ready. Shoal deletes such a pod.

// stuckPod returns the pod to delete from the member's set, or nil.
func (p *pacing) stuckPod(m *pacedMember) *OrdinalPod {
	c, pods := m.Copy, m.Pods.Ordinals
	var stuck *OrdinalPod
	switch {
	case c == nil || !c.Observed:
	case c.Replicas == 0 && m.fenced:
		// A set at zero stops at its first pod that cannot end, and the others would start again with their nodes.
		stuck = firstPod(pods, OrdinalPod.unready)
	case c.Ready < c.Total:
		if p.replacesPods {
			stuck = firstPod(pods, c.blocksUpdate)
		}
		if stuck == nil && p.set.Ordered {
			stuck = c.blockerOfShrink(pods)
		}
	}
	if c != nil && c.Observed && p.set.Ordered {
		return cmp.Or(p.doubledPod(m), stuck)
	}
	return stuck
}

// doubledPod returns a pod outside the copy's range whose ordinal another member runs, as after a member's restore. An
// OrderedReady set would stop such pods one by one, and only once all that stay are Ready.
func (p *pacing) doubledPod(m *pacedMember) *OrdinalPod {
	return firstPod(m.Pods.Ordinals, func(pod OrdinalPod) bool {
		return !pod.Terminating && !m.Copy.covers(pod) && slices.ContainsFunc(p.members, func(other *pacedMember) bool {
			stillStopping := !other.fenced && slices.ContainsFunc(other.Pods.Ordinals, func(o OrdinalPod) bool { return o.Ordinal == pod.Ordinal })
			return other != m && (other.askedFor().has(int(pod.Ordinal)) || stillStopping)
		})
	})
}

func (p OrdinalPod) unready() bool { return !p.Ready && !p.Terminating }

func firstPod(pods []OrdinalPod, matches func(OrdinalPod) bool) *OrdinalPod {
	if i := slices.IndexFunc(pods, matches); i >= 0 {
		return new(pods[i])
	}
	return nil
}

func (c *Copy) covers(pod OrdinalPod) bool {
	return c.FirstOrdinal <= pod.Ordinal && pod.Ordinal < c.FirstOrdinal+c.Replicas
}

// blocksUpdate is true for an unready pod that is not of the revision that its ordinal should have. While it is not
// Ready, neither a fix nor a rollback would reach it.
func (c *Copy) blocksUpdate(pod OrdinalPod) bool {
	right := pod.Revision == c.UpdatePodRevision || pod.Ordinal < c.FirstOrdinal+c.Partition && pod.Revision == c.CurrentPodRevision
	return pod.unready() && c.covers(pod) && !right
}

// blockerOfShrink returns the highest pod that a scale-down is about to remove, if an OrderedReady set would wait for
// it: the set does so when that pod and a lower one are both not Ready. All pods that stay must be Ready, because only
// then has the set's controller dealt with the volume claims of the others.
func (c *Copy) blockerOfShrink(pods []OrdinalPod) *OrdinalPod {
	var staying int32
	var leaving []OrdinalPod
	for _, pod := range pods {
		if !c.covers(pod) {
			leaving = append(leaving, pod)
		} else if pod.Ready {
			staying++
		}
	}
	if staying < c.Replicas || len(leaving) == 0 {
		return nil
	}
	highest, lower := leaving[len(leaving)-1], leaving[:len(leaving)-1]
	if !highest.unready() || !slices.ContainsFunc(lower, func(pod OrdinalPod) bool { return !pod.Ready }) {
		return nil
	}
	return &highest
}
