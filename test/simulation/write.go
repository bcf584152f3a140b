package simulation

import (
	"errors"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"shoal.dev/shoal/internal/protocol"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

const (
	writeLatency = 20 * time.Millisecond
	writeTimeout = 5 * time.Second
)

// The answers of a member's API server, and the lack of one.
var (
	errUnauthorized = apierrors.NewUnauthorized("bad credentials")
	errNotFound     = apierrors.NewNotFound(schema.GroupResource{}, "")
	errConflict     = apierrors.NewConflict(schema.GroupResource{}, "", errors.New("it has changed"))
	errDenied       = apierrors.NewBadRequest("denied by a webhook")
	errTimeout      = errors.New("no answer")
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

// errand takes one write through the queue and the network to a member.
type errand struct {
	Fate
	write    *protocol.Write
	sender   *controller
	workload *workload
	local    *local
	ended    bool

	step           scheduler.Step
	object         v1.Workload
	hostGeneration int64
	keepsClaims    bool
	// desired is the plan's, and fewest the lowest replica count that the workload has had since.
	desired, fewest int32
	// seenAt is the time up to which the plan was informed.
	seenAt time.Duration
}

func (e *errand) key() key { return key{e.local.app.index, e.write.Placeholders} }

// enqueue queues the write. The queue of a member whose caches lag is slow too, and a write keeps its predecessor's place.
func (e *errand) enqueue() {
	c, m := e.sender, e.local.member
	c.checkSent(e)
	if m.Lag == 0 {
		e.leave()
		return
	}
	queue, at := c.links[m.index].queue, e.key()
	if _, waiting := queue[at]; !waiting {
		c.after(m.Lag/4, func() {
			next := queue[at]
			delete(queue, at)
			next.leave()
		})
	}
	queue[at] = e
}

func (e *errand) leave() {
	if !e.write.Start() {
		return
	}
	c, m := e.sender, e.local.member
	if len(m.fates) > 0 {
		e.Fate, m.fates = m.fates[0], m.fates[1:]
	}
	c.world.MemberWrites++
	if !e.Lost {
		e.local.travelling = append(e.local.travelling, e)
		c.world.after(writeLatency+e.Delay, e.arrive)
	}
	if e.Fate != (Fate{}) {
		c.after(writeTimeout, e.giveUp)
	}
	if e.Kills {
		c.after(0, func() { c.world.Restart(time.Second) })
	}
}

func (e *errand) giveUp() { e.end(protocol.Result{Outcome: protocol.Unknown, Err: errTimeout}) }

func (e *errand) end(result protocol.Result) {
	if e.ended || e.sender.dead {
		return
	}
	e.ended = true
	e.sender.links[e.local.member.index].objects.RecordWrite(e.key(), e.write.Condition, result)
	e.write.Finish(result)
	e.sender.wake(e.workload)
}

// mayLand is true while a write is on its way that would add replicas.
func (l *local) mayLand() bool {
	return slices.ContainsFunc(l.travelling, func(e *errand) bool {
		from := e.write.From
		return e.write.Replicas() > 0 && (from == nil) == (l.copy == nil) && (from == nil || from.Serial == l.copy.serial)
	})
}

// arrive has the whole exchange take place, retries and all, though its sender may be gone: what was held up may as
// well have been a retry.
func (e *errand) arrive() {
	l, m := e.local, e.local.member
	if m.cuts > 0 {
		m.held = append(m.held, e)
		e.sender.after(writeTimeout, e.giveUp)
		return
	}
	l.travelling = slices.DeleteFunc(l.travelling, func(other *errand) bool { return other == e })
	result := e.write.Try(e.apply, e.read)
	if m.world.Trace != nil {
		outcome := [...]string{protocol.Succeeded: "done", protocol.Stale: "stale", protocol.Rejected: "rejected"}[result.Outcome]
		m.world.tracef("write of %s (%s): %+v: %s", e.object.GetName(), e.write.Intent, e.step, outcome)
	}
	if e.Cuts > 0 {
		m.Cut(e.Cuts)
	}
	if !e.Unanswered {
		e.end(result)
	}
}

func (e *errand) read() (*protocol.Object, error) {
	if n := *e.local.slot(e.write.Placeholders); n != nil {
		return n.digest, nil
	}
	return nil, errNotFound
}

func (e *errand) apply(version string) (*protocol.Object, error) {
	m, n := e.local.member, *e.local.slot(e.write.Placeholders)
	switch {
	case m.badCredentials > 0:
		return nil, errUnauthorized
	case e.write.Operation == protocol.DeletePod:
		return e.write.From, e.deleteStuckPod()
	case n == nil && e.write.From != nil:
		return nil, errNotFound
	case n != nil && n.digest.ResourceVersion != version:
		return nil, errConflict
	case m.rejectsWrites > 0:
		return nil, errDenied
	case e.write.Placeholders:
		return e.setPlaceholders(), nil
	}
	return e.setCopy(), nil
}

func (e *errand) deleteStuckPod() error {
	p := e.local.podAt(e.step.DeletePod.Ordinal)
	if p == nil {
		return errNotFound
	}
	if strconv.Itoa(p.owner) == string(e.write.From.UID) && p.revision == e.step.DeletePod.Revision && !p.ready {
		e.local.deletePod(p)
		e.local.member.stir()
	}
	return nil
}

func (e *errand) setPlaceholders() *protocol.Object {
	l := e.local
	if e.step.Placeholders == 0 {
		l.drop(true)
		return nil
	}
	if l.standby == nil {
		l.standby = &native{uid: l.member.world.nextID()}
	}
	n := l.standby
	n.generation++
	n.replicas, n.intent, n.hostUID = e.step.Placeholders, e.write.Intent, string(e.object.GetUID())
	l.touch(n)
	return n.digest
}

func (e *errand) setCopy() *protocol.Object {
	l := e.local
	e.checkOwner()
	newTemplate := l.copy != nil && l.copy.revision != e.step.Revision
	defer e.checkReplacedFirst(l.strandedPods())
	defer e.checkAvailability(l.app.availability().committed, newTemplate || e.readiedUnseen())

	if e.step.Remove {
		if len(l.member.world.controllers) > 1 {
			l.app.harm() // No record outlasts the copy, so a second leader learns of this from its cache alone.
		}
		l.remove()
		return nil
	}
	if l.copy == nil {
		l.copy = &native{uid: l.member.world.nextID()}
	}
	c, next := l.copy, specOf(e.step)
	if c.spec != next || e.object.WorkloadKind() == v1.KindFleetDeployment { // Its annotations count too.
		c.generation++
	}
	c.spec, c.intent, c.driftBy = next, e.write.Intent, ""
	c.hostUID, c.hostGeneration, c.serial = string(e.object.GetUID()), e.hostGeneration, e.step.Serial
	l.touch(c)
	return c.digest
}
