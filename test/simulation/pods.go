package simulation

import (
	"slices"
	"time"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const (
	controllerDelay = 100 * time.Millisecond
	shutdown        = time.Second
	// unreadyAfter and evictAfter count from when a pod's node stops being Ready.
	unreadyAfter = 5 * time.Second
	evictAfter   = 5 * time.Minute
	// crashAfter is how long the pods of a revision that crashes are Ready.
	crashAfter = 8 * time.Second
	noNode     = -1
)

// local is all that one member has of one workload.
type local struct {
	member *Member
	app    *App
	copy   *native
	pods   []pod
	// standby is the ReplicaSet of placeholders, and placeholderPods the count of its pods.
	standby         *native
	placeholderPods int32
	// inFlight are the writes that have been sent, and have yet to arrive.
	inFlight []*request
	next     timer
	// lastReadyAt is when a pod last became Ready.
	lastReadyAt time.Duration
	// backsOffUntil is the latest time at which a write that failed is sent again.
	backsOffUntil time.Duration
}

type pod struct {
	id, owner, slots, node int
	incarnation            int
	revision               string
	ordinal                int32
	ready, foreign         bool
	// since is when the pod was created or, once it has a node, bound. goneAt is zero until it is deleted.
	since, goneAt time.Duration
	// readyChangedAt is zero until the pod has first been Ready.
	readyChangedAt time.Duration
	// deleteAt is set once a controller has picked the pod for a shrink. Nothing in the API shows that.
	deleteAt time.Duration
}

func (p pod) live() bool              { return p.goneAt == 0 }
func (p pod) bound() bool             { return p.node != noNode }
func (p pod) pickedForDeletion() bool { return p.live() && p.deleteAt > 0 }

func (l *local) stranded(p pod) bool { return p.bound() && l.member.nodes[p.node].outages > 0 }

// serves is true for a pod that is really available.
func (l *local) serves(p pod) bool { return p.ready && !l.stranded(p) }

func (l *local) isSet() bool { return l.app.stored.object.WorkloadKind() == v1.KindFleetStatefulSet }

func (l *local) count(matches func(pod) bool) (n int32) {
	for _, p := range l.pods {
		if matches(p) {
			n++
		}
	}
	return n
}

func (l *local) syncIn(d time.Duration) { l.member.world.setTimer(&l.next, d, l.sync) }

// sync is one turn of the member's kubelets, controllers and scheduler.
func (l *local) sync() {
	m := l.member
	var buffer [32]pod
	before := append(buffer[:0], l.pods...)
	freed := l.runKubelets()
	changed := false
	if m.stopped == 0 {
		changed = l.runController()
	}
	l.bindPods()
	if m.stopped == 0 {
		changed = l.reportStatus() || changed
		changed = l.syncPlaceholders() || changed
	}
	if wait := l.nextPodEvent(); wait < never {
		l.syncIn(wait - m.world.now)
	}
	if freed {
		for _, other := range m.locals {
			if other != l {
				other.syncIn(controllerDelay)
			}
		}
	}
	if changed || !slices.Equal(before, l.pods) {
		m.publish()
	}
}

func (l *local) syncPlaceholders() (changed bool) {
	before := l.placeholderPods
	l.placeholderPods = 0
	if l.standby != nil {
		l.placeholderPods = l.standby.replicas
	}
	return l.placeholderPods != before
}

// runKubelets starts and ends pods, and reports whether any is gone.
func (l *local) runKubelets() (freed bool) {
	now, count := l.member.world.now, len(l.pods)
	l.pods = slices.DeleteFunc(l.pods, func(p pod) bool {
		gone := !p.live() && p.goneAt <= now && !l.stranded(p)
		if gone && l.isSet() {
			l.checkClaim(p)
		}
		return gone
	})
	for i := range l.pods {
		switch p := &l.pods[i]; {
		case p.pickedForDeletion() && p.deleteAt <= now:
			l.deletePod(p)
		case !p.live() || !p.bound():
		case l.stranded(*p):
			down := now - l.member.nodes[p.node].downSince
			p.setReady(p.ready && down < unreadyAfter, now)
			if down >= evictAfter {
				l.deletePod(p)
			}
		default:
			ready := l.failure(*p) == "" && (p.ready || now >= p.since+l.member.Startup)
			if ready && !p.ready {
				l.lastReadyAt = now
			} else if p.ready && !ready {
				l.app.recordLoss()
			}
			p.setReady(ready, now)
		}
	}
	return len(l.pods) < count
}

func (p *pod) setReady(ready bool, now time.Duration) {
	if p.ready != ready {
		p.ready, p.readyChangedAt = ready, now
	}
}

// unavailableSince is for a pod that is not Ready on a node that is.
func (l *local) unavailableSince(p pod) time.Duration {
	return max(p.since, p.readyChangedAt, l.member.nodes[p.node].upSince)
}

// failure is the kubelet's reason why a pod on a Ready node does not run, if there is one.
func (l *local) failure(p pod) string {
	switch m := l.member; {
	case isBad(p.revision), m.failsStarts > 0 && p.readyChangedAt == 0:
		return "ImagePullBackOff"
	case m.crashesPods > 0, crashes(p.revision) && m.world.now >= p.since+m.Startup+crashAfter:
		return "CrashLoopBackOff"
	}
	return ""
}

func (l *local) nextPodEvent() time.Duration {
	next, now := never, l.member.world.now
	for _, p := range l.pods {
		if p.pickedForDeletion() {
			next = min(next, p.deleteAt)
		}
		switch stranded := l.stranded(p); {
		case stranded && p.ready:
			next = min(next, l.member.nodes[p.node].downSince+unreadyAfter)
		case stranded && p.live():
			next = min(next, l.member.nodes[p.node].downSince+evictAfter)
		case stranded:
		case !p.live():
			next = min(next, p.goneAt)
		case p.ready && crashes(p.revision):
			next = min(next, p.since+l.member.Startup+crashAfter)
		case p.bound() && !p.ready && l.failure(p) == "":
			next = min(next, p.since+l.member.Startup)
		}
	}
	return max(next, now+controllerDelay)
}

func (l *local) bindPods() {
	if l.member.unschedulable > 0 {
		return
	}
	var buffer [8]int
	var free []int
	for i := range l.pods {
		p := &l.pods[i]
		if p.bound() || !p.live() {
			continue
		}
		if free == nil {
			free = l.member.freeSlots(buffer[:0], nil)
		}
		if roomiest := slices.Index(free, slices.Max(append(free, 0))); roomiest >= 0 && free[roomiest] >= p.slots {
			p.node, p.since = roomiest, l.member.world.now
			free[roomiest] -= p.slots
		}
	}
}

// createPod reports whether the member admitted the pod.
func (l *local) createPod(revision string, ordinal int32) bool {
	w := l.member.world
	if l.member.refusesPods > 0 {
		return false
	}
	l.pods = append(l.pods, pod{id: w.nextID(), owner: l.copy.uid, incarnation: l.copy.incarnation, foreign: l.copy.hostUID == "",
		slots: slotsOf(revision), node: noNode, revision: revision, ordinal: ordinal, since: w.now})
	if l.isSet() {
		l.checkIdentity(l.pods[len(l.pods)-1])
	}
	return true
}

// deleteForShrink deletes a pod for a shrink. Only a copy of one revision is slow at that, because a rollout may cost any availability.
func (l *local) deleteForShrink(p *pod) {
	mixed := slices.ContainsFunc(l.pods, func(other pod) bool { return other.live() && other.revision != l.copy.revision })
	if l.member.DeleteLag == 0 || mixed {
		l.deletePod(p)
		return
	}
	p.deleteAt = l.member.world.now + l.member.DeleteLag
}

// deletingPods is true while the controller that owns the pods is busy deleting some, and so does nothing else.
func (l *local) deletingPods() bool { return slices.ContainsFunc(l.pods, pod.pickedForDeletion) }

func (l *local) deletePod(p *pod) {
	if p.live() {
		p.ready, p.goneAt = false, l.member.world.now+shutdown
	}
}
