package simulation

import (
	"reflect"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"shoal.dev/shoal/internal/failover"
	"shoal.dev/shoal/internal/fleetapi"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

const (
	passDelay   = 10 * time.Millisecond
	statusDelay = time.Second
	hostRetry   = 10 * time.Second
)

// controller is one process that believes itself the leader.
type controller struct {
	world *World
	dead  bool
	// clusters is its cache of the MemberClusters, with nil for one that is not joined.
	clusters  []*v1.MemberCluster
	links     []*link
	workloads []*workload
	members   []scheduler.Member
}

// workload is what one controller holds of one App.
type workload struct {
	app    *App
	cached stored
	// object is a copy of the cached object that carries the memory as its status.
	object      v1.Workload
	memory      *v1.WorkloadStatus
	connecting  bool
	soon, later alarm
	lazyStore   alarm
}

func (w *World) start() {
	c := &controller{world: w}
	w.controllers = append(w.controllers, c)
	if w.hostFaults.down == 0 {
		c.readHost()
	}
}

// Kill ends every controller.
func (w *World) Kill() {
	for _, c := range w.controllers {
		c.dead = true
	}
	w.controllers = nil
}

// Restart kills the controller, and starts another after a time.
func (w *World) Restart(after time.Duration) {
	w.Kill()
	w.after(after, func() {
		if len(w.controllers) == 0 {
			w.start()
		}
	})
}

// SecondLeader starts a new controller, while those that run go on for a time.
func (w *World) SecondLeader(overlap time.Duration) {
	old := slices.Clone(w.controllers)
	w.start()
	w.after(overlap, func() {
		for _, c := range old {
			c.dead = true
		}
		w.controllers = slices.DeleteFunc(w.controllers, func(c *controller) bool { return c.dead })
	})
}

func (c *controller) after(d time.Duration, do func()) {
	c.world.after(d, func() {
		if !c.dead {
			do()
		}
	})
}

// readHost brings the cache of the host up to date.
func (c *controller) readHost() {
	w := c.world
	for _, m := range w.members[len(c.links):] {
		pulse := failover.Pulse{Name: m.object.Name, Clocks: m.clocks}
		c.links, c.clusters = append(c.links, &link{contact: scheduler.Connecting, pulse: pulse}), append(c.clusters, nil)
		c.after(time.Duration(1+m.index+20*m.cuts)*50*time.Millisecond, func() { c.probe(m) })
		if m.cuts > 0 {
			c.after(2*time.Second, func() { c.probe(w.members...) })
		}
	}
	for _, a := range w.apps[len(c.workloads):] {
		c.workloads = append(c.workloads, &workload{app: a})
		for i, l := range c.links {
			l.views = append(l.views, &view{})
			c.read(w.members[i], true, true)
		}
	}
	for i, m := range w.members {
		m.clocks = c.links[i].pulse.Clocks // What could not be stored while the host was down.
		object := m.object
		if !m.joined {
			object = nil
		}
		if c.clusters[i] != object {
			c.clusters[i], c.links[i].pulse.Region = object, m.object.Labels[corev1.LabelTopologyRegion]
			c.wakeAll()
		}
	}
	for _, wl := range c.workloads {
		if now := wl.app.stored; now.version != wl.cached.version {
			if now.statusVersion != wl.cached.statusVersion || wl.memory.Frozen != nil && now.status.Frozen == nil {
				wl.memory = now.status
			}
			if now.object != wl.cached.object {
				wl.object = clone(now.object)
			}
			wl.cached = now
			c.wake(wl)
		}
	}
}

func (c *controller) wakeAll() {
	for _, wl := range c.workloads {
		c.wake(wl)
	}
}

func (c *controller) wake(wl *workload) {
	if !wl.soon.set {
		c.world.setAlarm(&wl.soon, passDelay, func() { c.pass(wl) })
	}
}

func (c *controller) wakeIn(wl *workload, d time.Duration) {
	c.world.setAlarm(&wl.later, d, func() { c.pass(wl) })
}

// pass plans one workload, and sends what follows.
func (c *controller) pass(wl *workload) {
	if c.dead {
		return
	}
	w := c.world
	in, seenAt := c.input(wl)
	decision := w.Plan(in)
	c.checkDecision(wl, &decision)
	wl.memory = &decision.Status
	c.reserve(wl, &decision, in.Revision)
	if !decision.WakeAt.IsZero() {
		c.wakeIn(wl, decision.WakeAt.Sub(in.Now))
	}

	tried, stored := false, false
	for i, l := range c.links {
		m, v := w.members[i], l.views[wl.app.index]
		at := slices.IndexFunc(decision.Steps, func(s scheduler.Step) bool { return s.Member == m.object.Name })
		if at >= 0 && m.reachable() {
			m.locals[wl.app.index].deleteStuckPods()
		}
		if at < 0 || !v.needs(decision.Steps[at]) {
			if v.rejection != "" {
				v.rejection = ""
				c.wake(wl)
			}
			continue
		}
		step := decision.Steps[at]
		if v.inFlight != nil || v.retryAt > w.now {
			continue
		}
		if step.AfterStatus && !tried {
			tried, stored = true, c.store(wl)
		}
		if stored || !step.AfterStatus {
			c.send(&write{workload: wl, local: m.locals[wl.app.index], view: v, step: step, object: wl.cached.object,
				hostGeneration: decision.HostGeneration, keepsClaims: entryOf(&decision.Status, step.Member).KeepsClaims,
				desired: decision.Status.DesiredReplicas, seenAt: seenAt})
		}
	}
	if !wl.lazyStore.set {
		w.setAlarm(&wl.lazyStore, statusDelay, func() { c.store(wl) })
	}
}

// input also returns the time up to which it is current.
func (c *controller) input(wl *workload) (in scheduler.Input, seenAt time.Duration) {
	*wl.object.WorkloadStatus() = *wl.memory
	in = scheduler.Input{Now: c.world.Now(), Workload: wl.object, Revision: revisionOf(wl.object), Members: c.members[:0]}
	sized := fleetapi.RoomRevision(wl.object, in.Revision)
	seenAt, wl.connecting = c.world.now, false
	for i, l := range c.links {
		if c.clusters[i] == nil {
			continue
		}
		member := scheduler.Member{Cluster: c.clusters[i], Contact: l.contact, Clocks: l.pulse.Clocks}
		switch l.contact {
		case scheduler.Answering:
			l.views[wl.app.index].describe(&member, adopts(wl.object))
			member.Room = l.roomFor(wl.app.index, sized)
			if member.Copy != nil {
				member.Copy.Unaffected = member.Copy.Revision == in.Revision
			}
			seenAt = min(seenAt, l.behindSince)
		case scheduler.Connecting:
			member.Problem, wl.connecting = "connecting", true
		default:
			member.Problem = "the probe failed"
		}
		if c.clusters[i] != c.world.members[i].object {
			seenAt = -1
		}
		in.Members = append(in.Members, member)
	}
	c.members = in.Members
	return in, seenAt
}

// reserve books the slots that were claimed and are not yet used, and wakes the others when some are released.
func (c *controller) reserve(wl *workload, decision *scheduler.Decision, revision string) {
	if len(c.workloads) == 1 {
		return
	}
	sized := fleetapi.RoomRevision(wl.object, revision)
	for i, l := range c.links {
		v, reserved := l.views[wl.app.index], int32(0)
		for _, claim := range decision.Claims {
			if claim.Member == c.world.members[i].object.Name {
				reserved = max(0, claim.Replicas+claim.Placeholders-l.roomFor(wl.app.index, sized).Held-v.placeholders.Pods) * int32(slotsOf(sized))
			}
		}
		if reserved < v.reserved {
			c.wakeAll()
		}
		v.reserved = reserved
	}
}

// store writes the memory to the host by compare-and-swap, and reports whether it is known to be there.
func (c *controller) store(wl *workload) bool {
	w, a := c.world, wl.app
	switch {
	case c.dead || wl.connecting && wl.cached.status.ObservedGeneration == wl.cached.object.GetGeneration():
		return false
	case reflect.DeepEqual(wl.memory, wl.cached.status):
		return true
	case w.hostFaults.down > 0:
		c.wakeIn(wl, hostRetry)
		return false
	}
	w.HostWrites++
	if a.stored.version != wl.cached.version {
		return false
	}
	a.stored.status, a.stored.version, a.stored.statusVersion = wl.memory, w.nextID(), w.nextID()
	if wl.memory.Frozen != nil && !w.replaced {
		w.breach(CarryOn, "%s is frozen, though its host is the only one there has been", wl.object.GetName())
	}
	if w.Trace != nil {
		w.tracef("status of %s: %s", wl.object.GetName(), summarize(wl.memory))
		if w.restarted {
			w.tracef("it was %s\nit is %s", asJSON{wl.cached.status}, asJSON{wl.memory})
		}
	}
	replied := w.hostFaults.mute == 0
	if replied {
		wl.cached = a.stored
	}
	w.hostChanged()
	return replied
}

// deleteStuckPods frees a StatefulSet that waits for a pod of an abandoned revision, or that was zeroed behind a fence.
func (l *local) deleteStuckPods() {
	if l.copy == nil || !l.isSet() || l.copy.observed != l.copy.generation {
		return
	}
	for i := range l.pods {
		if p := &l.pods[i]; p.live() && !p.ready &&
			(l.copy.replicas == 0 && l.member.fenced || l.copy.covers(p.ordinal) && p.revision != l.copy.revisionAt(p.ordinal)) {
			l.deletePod(p)
			l.member.world.MemberWrites++
			l.member.stir()
		}
	}
}
