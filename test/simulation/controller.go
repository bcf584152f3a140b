package simulation

import (
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/protocol"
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
	// startedAt is when it first read the host.
	startedAt time.Time
	// clusters is its cache of the MemberClusters, with nil for one that is not joined.
	clusters  []*v1.MemberCluster
	links     []*link
	workloads []*workload
	members   []scheduler.Member
}

// workload is what one controller holds of one App.
type workload struct {
	app *App
	// watched is the host object from the watch.
	watched        v1.Workload
	watchedVersion int
	memory         protocol.Memory
	writes         protocol.Writes
	soon, later    alarm
	lazyStore      alarm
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
	if c.startedAt.IsZero() {
		c.startedAt = w.Now()
	}
	for _, m := range w.members[len(c.links):] {
		pulse := protocol.ProbeResult{Name: m.object.Name, Clocks: m.clocks}
		c.links, c.clusters = append(c.links, &link{contact: scheduler.Connecting, pulse: pulse, queue: map[key]*errand{}}), append(c.clusters, nil)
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
		if now := wl.app.stored; now.version != wl.watchedVersion {
			wl.watched, wl.watchedVersion = now.whole(), now.version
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

// wakeAt does nothing for the zero time.
func (c *controller) wakeAt(wl *workload, at time.Time) {
	if !at.IsZero() {
		c.world.setAlarm(&wl.later, at.Sub(c.world.Now()), func() { c.pass(wl) })
	}
}

// pass plans one workload, and sends what follows. It takes the steps of the real controller's pass, in their order.
func (c *controller) pass(wl *workload) {
	if c.dead {
		return
	}
	w := c.world
	wl.memory.CatchUp(wl.watched, false)
	wl.writes.Collect(w.Now())
	in, seenAt := c.input(wl)
	plans, until := wl.memory.Begin(in.Now, c.startedAt, in.Members)
	c.wakeAt(wl, until)
	if !plans {
		return
	}
	decision := w.Plan(in)
	c.checkDecision(wl, &decision)
	wl.memory.Remember(&decision.Status)
	c.reserve(wl, &decision)
	c.wakeAt(wl, decision.WakeAt)

	writes := c.writesFor(wl, in.Members, &decision, seenAt)
	c.wakeAt(wl, wl.writes.Dispatch(in.Now, in.Members, writes, func() bool { return c.store(wl) }))
	if !wl.lazyStore.set {
		w.setAlarm(&wl.lazyStore, statusDelay, func() { c.store(wl) })
	}
}

func (c *controller) writesFor(wl *workload, members []scheduler.Member, decision *scheduler.Decision, seenAt time.Duration) (writes []*protocol.Write) {
	w, app := c.world, wl.app.index
	for _, step := range decision.Steps {
		i := slices.IndexFunc(w.members, func(m *Member) bool { return m.object.Name == step.Member })
		seen := &members[slices.IndexFunc(members, func(m scheduler.Member) bool { return m.Cluster.Name == step.Member })]
		l := c.links[i]
		add := func(write *protocol.Write) {
			write.Errand = &errand{write: write, sender: c, workload: wl, local: w.members[i].locals[app], step: step,
				object: wl.memory.Stored, hostGeneration: decision.HostGeneration, desired: decision.Status.DesiredReplicas,
				fewest:      replicasOf(wl.memory.Stored),
				keepsClaims: entryOf(&decision.Status, step.Member).KeepsClaims, seenAt: seenAt}
			writes = append(writes, write)
		}
		if step.Placeholders != seen.Placeholders.Replicas {
			add(protocol.ForPlaceholders(step, l.objects.Get(key{app, true}), strconv.Itoa(int(step.Placeholders))))
		}
		var from *protocol.Object
		if seen.Copy != nil {
			from = l.objects.Get(key{app: app})
		}
		write, _ := protocol.ForStep(step, from, w.intentOf(specOf(step)))
		if write == nil {
			write = protocol.ForStuckPod(step, from)
		}
		if write != nil {
			add(write)
		}
	}
	return writes
}

// input also returns the time up to which it is current.
func (c *controller) input(wl *workload) (in scheduler.Input, seenAt time.Duration) {
	object := wl.memory.Planned
	in = scheduler.Input{Now: c.world.Now(), Workload: object, Revision: revisionOf(object), Members: c.members[:0]}
	candidate := kinds.Candidates(object)
	seenAt = c.world.now
	for i, l := range c.links {
		if c.clusters[i] == nil {
			continue
		}
		in.Members = append(in.Members, scheduler.Member{Cluster: c.clusters[i], Contact: l.contact, Clocks: l.pulse.Clocks})
		member := &in.Members[len(in.Members)-1]
		switch l.contact {
		case scheduler.Answering:
			l.describe(member, wl, candidate)
			member.Room = l.roomFor(wl.app.index, c.roomRevision(wl, i))
			if member.Copy != nil {
				member.Copy.Unaffected = member.Copy.Revision == in.Revision
			}
			seenAt = min(seenAt, l.behindSince)
		case scheduler.Connecting:
			member.Problem = "connecting"
		default:
			member.Problem = "the probe failed"
		}
		if c.clusters[i] != c.world.members[i].object {
			seenAt = -1
		}
	}
	c.members = in.Members
	return in, seenAt
}

func (c *controller) roomRevision(wl *workload, member int) string {
	object, running := wl.memory.Planned, c.links[member].objects.Get(key{app: wl.app.index})
	return protocol.RoomRevision(object, revisionOf(object), c.world.members[member].object.Name, running)
}

// reserve books the slots that were claimed and are not yet used, and wakes the others when some are released.
func (c *controller) reserve(wl *workload, decision *scheduler.Decision) {
	if len(c.workloads) == 1 {
		return
	}
	for i, l := range c.links {
		v, reserved := l.views[wl.app.index], int32(0)
		for _, claim := range decision.Claims {
			if claim.Member == c.world.members[i].object.Name {
				sized := c.roomRevision(wl, i)
				reserved = max(0, claim.Replicas+claim.Placeholders-l.roomFor(wl.app.index, sized).Held-v.placeholderPods) * int32(slotsOf(sized))
			}
		}
		if reserved < v.reserved {
			c.wakeAll()
		}
		v.reserved = reserved
	}
}

// store writes the planned status to the host by compare-and-swap, and reports whether it is known to be there.
func (c *controller) store(wl *workload) bool {
	w, a := c.world, wl.app
	switch {
	case c.dead || !wl.memory.Storable():
		return false
	case wl.memory.Saved():
		return true
	case w.hostFaults.down > 0:
		c.wakeAt(wl, w.Now().Add(hostRetry))
		return false
	}
	w.HostWrites++
	if strconv.Itoa(a.stored.version) != wl.memory.Stored.GetResourceVersion() {
		return false
	}
	name, before, status := a.stored.object.GetName(), a.stored.status, wl.memory.Planned.WorkloadStatus()
	a.stored.status, a.stored.version = status, w.nextID()
	if status.Frozen != nil && !w.replaced {
		w.breach(CarryOn, "%s is frozen, though its host is the only one there has been", name)
	}
	if w.Trace != nil {
		w.tracef("status of %s: %s", name, summarize(status))
		if w.restarted {
			w.tracef("it was %s\nit is %s", asJSON{before}, asJSON{status})
		}
	}
	replied := w.hostFaults.mute == 0
	if replied {
		wl.memory.Wrote(strconv.Itoa(a.stored.version), status)
	}
	w.hostChanged()
	return replied
}
