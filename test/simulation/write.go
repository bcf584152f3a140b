package simulation

import (
	"slices"
	"time"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

const (
	writeLatency   = 20 * time.Millisecond
	writeTimeout   = 5 * time.Second
	rejectionRetry = 20 * time.Second
)

// Fate is what becomes of a write. The zero value is a prompt arrival and a reply.
type Fate struct {
	// Lost writes never arrive, and Unanswered ones arrive but bring no reply.
	Lost, Unanswered bool
	// Delay holds a write up. Its sender may have given up by then.
	Delay time.Duration
	// Kills has the controller die and restart just after it has sent the write.
	Kills bool
	// Cuts partitions the member for so long, just after the write has arrived.
	Cuts time.Duration
}

// write is one conditional write to a copy.
type write struct {
	Fate
	sender   *controller
	workload *workload
	local    *local
	view     *view

	step           scheduler.Step
	object         v1.Workload
	hostGeneration int64
	keepsClaims    bool
	desired        int32
	// from is the copy from which the write was planned, and seenAt the time up to which that plan was informed.
	from           *native
	seenAt, sentAt time.Duration
}

func specOf(step scheduler.Step) spec {
	return spec{revision: step.Revision, replicas: step.Replicas, first: step.FirstOrdinal, partition: step.Partition,
		maxUnavailable: step.MaxUnavailable, keepClaims: step.KeepClaims}
}

func (v *view) needs(step scheduler.Step) bool {
	return step.Force || step.Remove || v.copy == nil || v.copy.intent != specOf(step) || v.placeholders.Replicas != step.Placeholders
}

func (c *controller) send(w *write) {
	m := w.local.member
	w.sender, w.from, w.sentAt, w.view.inFlight = c, w.view.copy, c.world.now, w
	if len(m.fates) > 0 {
		w.Fate, m.fates = m.fates[0], m.fates[1:]
	}
	c.world.MemberWrites++
	c.checkSent(w)
	if !w.Lost {
		w.local.travelling = append(w.local.travelling, w)
		c.world.after(writeLatency+w.Delay, w.arrive)
	}
	if w.Fate != (Fate{}) {
		c.after(writeTimeout, w.giveUp)
	}
	if w.Kills {
		c.after(0, func() { c.world.Restart(time.Second) })
	}
}

func (w *write) giveUp() {
	v := w.view
	if v.inFlight != w {
		return
	}
	v.inFlight = nil
	if !w.shutOutBy(v.copy) && (v.unknown == nil || w.step.Replicas > v.unknown.step.Replicas) {
		v.unknown = w
	}
	w.sender.wake(w.workload)
}

// shutOutBy is true when the copy shows that the write has landed, or no longer can.
func (w *write) shutOutBy(c *native) bool {
	if c == nil || w.from == nil {
		return c != w.from
	}
	return c.uid != w.from.uid || c.serial != w.from.serial
}

func (w *write) appliesTo(c *native) bool {
	if c == nil || w.from == nil {
		return c == w.from
	}
	return !w.shutOutBy(c) && c.generation == w.from.generation && (!w.step.Shrinks || c.version == w.from.version)
}

// mayLand is true while a write is on its way that would add replicas.
func (l *local) mayLand() bool {
	return slices.ContainsFunc(l.travelling, func(w *write) bool { return w.step.Replicas > 0 && w.appliesTo(l.copy) })
}

func (w *write) arrive() {
	l, m, v := w.local, w.local.member, w.view
	if m.cuts > 0 {
		m.held = append(m.held, w)
		w.sender.after(writeTimeout, w.giveUp)
		return
	}
	l.travelling = slices.DeleteFunc(l.travelling, func(other *write) bool { return other == w })
	outcome, rejection := "conflict", ""
	switch {
	case m.badCredentials > 0:
		outcome = "unauthorized"
	case !w.appliesTo(l.copy):
	case m.rejectsWrites > 0:
		outcome, rejection = "rejected", "denied by a webhook"
	default:
		outcome = "done"
		w.land()
	}
	if m.world.Trace != nil {
		m.world.tracef("write of %s: %+v: %s", w.object.GetName(), w.step, outcome)
	}
	if w.Cuts > 0 {
		m.Cut(w.Cuts)
	}
	if w.Unanswered || v.inFlight != w {
		return
	}

	v.inFlight = nil
	switch outcome {
	case "done":
		v.rejection = ""
		v.readCopy(l)
	case "rejected":
		v.rejection, v.retryAt = rejection, m.world.now+rejectionRetry
		w.sender.after(rejectionRetry, func() { w.sender.wake(w.workload) })
	case "unauthorized":
		w.sender.after(writeTimeout, func() { w.sender.wake(w.workload) })
		return
	default:
		if v.copy == w.from {
			return // The cache is behind, and brings the next pass when it catches up.
		}
	}
	w.sender.wake(w.workload)
}

func (w *write) land() {
	l, world := w.local, w.local.member.world
	w.checkOwner()
	defer w.checkAvailability(l.app.committed(), l.copy != nil && l.copy.revision != w.step.Revision)

	l.placeholders = w.step.Placeholders
	if w.step.Remove {
		l.remove()
		return
	}
	if l.copy == nil {
		l.copy = &native{uid: world.nextID()}
	}
	c, next := l.copy, specOf(w.step)
	if c.spec != next || w.object.WorkloadKind() == v1.KindFleetDeployment { // Its annotations count too.
		c.generation++
	}
	c.spec, c.intent, c.driftBy = next, next, ""
	c.hostUID, c.hostGeneration, c.serial = string(w.object.GetUID()), w.hostGeneration, w.step.Serial
	l.touch()
}
