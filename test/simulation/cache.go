package simulation

import (
	"cmp"
	"slices"
	"time"

	"shoal.dev/shoal/internal/protocol"
	"shoal.dev/shoal/internal/util"
	"shoal.dev/shoal/scheduler"
)

var timing = protocol.Timing{MassFailureHold: 5 * time.Minute, MemberStableAfter: time.Minute}

// link is one controller's connection to one member.
type link struct {
	contact scheduler.Contact
	probe   protocol.ProbeResult
	// behindSince is when the caches were last current, or never if they are.
	behindSince time.Duration
	delivery    timer
	objects     protocol.Cache[key]
	// watched counts the member's changes that the cache has taken in.
	watched int
	queue   map[key]*request
	views   []*view
}

// view is what one controller knows of the pods and the room of one workload in one member.
type view struct {
	pods            scheduler.Pods
	placeholderPods int32
	// small and big are the room for either size of pod, before reservations.
	small, big scheduler.Room
	reserved   int32
	noNode     bool
	// freeSlots is what each node has left. It is read only where there is an application.
	freeSlots []int
	// forgetDeletions runs when the pending deletions that have nothing left in the member are dropped.
	forgetDeletions timer
}

// probeSoon has the controller find out about the member, and a little later about all others.
func (c *controller) probeSoon(m *Member) {
	c.after(time.Second+time.Duration(m.index)*100*time.Millisecond, func() { c.probe(m) })
	c.after(2*time.Second, func() { c.probe(c.world.members...) })
}

func (c *controller) probe(members ...*Member) {
	w := c.world
	if len(c.links) < len(w.members) {
		return // It has yet to read the host.
	}
	changed := false
	for _, m := range members {
		l, contact := c.links[m.index], scheduler.Answering
		if m.cuts > 0 {
			contact = scheduler.Silent
		} else if m.badCredentials > 0 {
			contact = scheduler.Unreadable
		}
		if answers := m.cuts == 0; l.probe.ProbedAt.IsZero() || answers != l.probe.Answers {
			l.probe.Answers, l.probe.Since = answers, w.Now()
		}
		l.probe.ProbedAt = w.Now()
		if contact != l.contact {
			changed, l.contact = true, contact
			c.list(m)
		}
	}

	probes := make([]protocol.ProbeResult, len(c.links))
	for i, l := range c.links {
		probes[i] = l.probe
	}
	protocol.SetClocks(w.Now(), probes, timing)
	for i, l := range c.links {
		if clocks := probes[i].Clocks; clocks != l.probe.Clocks {
			changed, l.probe.Clocks = true, clocks
			if w.hostFaults.down == 0 {
				w.members[i].clocks = clocks
			}
		}
	}
	if changed {
		c.enqueueAll()
	}
}

// notifyWatches has a change in the member reach the caches, now or after its lag.
func (c *controller) notifyWatches(m *Member) {
	if m.index >= len(c.links) {
		return
	}
	l := c.links[m.index]
	l.behindSince = min(l.behindSince, c.world.now)
	if m.Lag == 0 {
		c.read(m, m.staleCopies == 0, m.stalePods == 0)
		return
	}
	c.world.setTimer(&l.delivery, m.Lag, func() { c.read(m, m.staleCopies == 0, m.stalePods == 0) })
}

// list fills the caches anew, as after an outage.
func (c *controller) list(m *Member) {
	l := c.links[m.index]
	if !m.reachable() || l.contact != scheduler.Answering {
		return
	}
	done := l.objects.Relist()
	for _, local := range m.locals {
		for _, placeholders := range []bool{false, true} {
			if n := *local.slot(placeholders); n != nil {
				l.objects.Put(key{local.app.index, placeholders}, n.stored)
			}
		}
	}
	done()
	l.watched = len(m.changes)
	c.read(m, true, true)
}

// read lets the watches catch up.
func (c *controller) read(m *Member, objects, pods bool) {
	l := c.links[m.index]
	if !m.reachable() || l.contact != scheduler.Answering || !objects && !pods {
		return
	}
	if objects {
		for _, event := range m.changes[l.watched:] {
			if event.removedAt == "" {
				l.objects.Put(event.key, event.object)
			} else {
				l.objects.Remove(event.key, event.object.UID, event.removedAt)
			}
		}
		l.watched = len(m.changes)
	}
	if pods {
		for i, v := range l.views {
			v.readPods(m.locals[i])
		}
	}
	if objects && pods {
		l.behindSince = never
	}
	c.enqueueAll()
}

func (v *view) readPods(l *local) {
	pods, isSet := scheduler.Pods{}, l.isSet()
	for _, p := range l.pods {
		stranded := l.stranded(p)
		if isSet {
			pods.Ordinals = append(pods.Ordinals, scheduler.OrdinalPod{Ordinal: p.ordinal, Ready: l.serves(p), Stranded: stranded,
				Revision: p.revision, Terminating: !p.live()})
		}
		switch {
		case !p.live():
			pods.Terminating += oneIf(p.bound() && !stranded)
			continue
		case !p.bound():
			pods.Unschedulable = append(pods.Unschedulable, Epoch.Add(p.since))
			pods.UnschedulableMessage = "no node has room"
			continue
		case stranded:
			pods.Stranded = append(pods.Stranded, scheduler.StrandedPod{Since: Epoch.Add(l.member.nodes[p.node].downSince), Ready: p.ready})
		case p.ready:
			at := Epoch.Add(p.readyChangedAt)
			if pods.FirstReadyAt = util.Earliest(pods.FirstReadyAt, at); at.After(pods.LastReadyAt) {
				pods.LastReadyAt = at
			}
		default:
			pods.Failure, pods.UnavailableMessage = cmp.Or(pods.Failure, l.failure(p)), "it is starting"
			pods.Unavailable = append(pods.Unavailable,
				scheduler.UnavailablePod{Since: Epoch.Add(l.unavailableSince(p)), WasReady: p.readyChangedAt > l.member.nodes[p.node].upSince})
		}
		pods.Bound++
		pods.Ready += oneIf(p.ready)
	}
	slices.SortFunc(pods.Unschedulable, time.Time.Compare)
	slices.SortFunc(pods.Unavailable, func(a, b scheduler.UnavailablePod) int { return a.Since.Compare(b.Since) })
	slices.SortFunc(pods.Stranded, func(a, b scheduler.StrandedPod) int { return a.Since.Compare(b.Since) })
	slices.SortFunc(pods.Ordinals, func(a, b scheduler.OrdinalPod) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
	v.pods, v.placeholderPods = pods, l.placeholderPods
	v.small, v.big = l.room(1), l.room(3)
	if l.member.world.application != nil {
		v.freeSlots = l.member.freeSlots(v.freeSlots[:0], func(_ *local, p *pod) bool { return !p.live() })
	}
	v.noNode = !slices.ContainsFunc(l.member.nodes, func(n node) bool { return n.outages == 0 })
}

// room counts as held the pods that are at least as large, and the slots of the workload's other pods as free.
func (l *local) room(slots int) scheduler.Room {
	room := scheduler.Room{Known: true, Bound: "its nodes are full"}
	var buffer [8]int
	free := l.member.freeSlots(buffer[:0], func(owner *local, p *pod) bool {
		held := owner == l && p.live() && p.slots >= slots
		room.Held += oneIf(held)
		return !p.live() || owner == l && !held
	})
	for _, n := range free {
		room.Free += int32(max(0, n) / slots)
	}
	for _, other := range l.member.locals {
		if other != l {
			room.Free = max(0, room.Free-other.placeholderPods)
		}
	}
	return room
}

// roomFor is the room of one workload, less what the others have reserved and not yet used.
func (l *link) roomFor(app int, revision string) scheduler.Room {
	room, slots := l.views[app].small, int32(slotsOf(revision))
	if slots > 1 {
		room = l.views[app].big
	}
	for i, other := range l.views {
		if i != app {
			room.Free = max(0, room.Free-(other.reserved+slots-1)/slots)
		}
	}
	return room
}
