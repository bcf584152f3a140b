package simulation

import (
	"fmt"
	"strconv"

	"k8s.io/apimachinery/pkg/types"

	"shoal.dev/shoal/internal/protocol"
	"shoal.dev/shoal/scheduler"
)

// key names an object in a member.
type key struct {
	app          int
	placeholders bool
}

// change is one event of a member's watch.
type change struct {
	key
	object *protocol.Object
	// removedAt is the version of the deletion, if it is one.
	removedAt string
}

func specOf(step scheduler.Step) spec {
	return spec{revision: step.Revision, replicas: step.Replicas, first: step.FirstOrdinal, partition: step.Partition,
		maxUnavailable: step.MaxUnavailable, keepClaims: step.KeepClaims}
}

// intentOf stands for the digest of a rendered copy.
func (w *World) intentOf(s spec) string {
	if w.intents[s] == "" {
		w.intents[s] = fmt.Sprint(s)
	}
	return w.intents[s]
}

func (l *local) slot(placeholders bool) **native {
	if placeholders {
		return &l.standby
	}
	return &l.copy
}

// store gives an object its next version, and puts that in the watch.
func (l *local) store(n *native) {
	m := l.member
	n.stored = &protocol.Object{
		UID: types.UID(strconv.Itoa(n.uid)), ResourceVersion: strconv.Itoa(m.world.nextID()), Generation: int64(n.generation),
		Managed: n.hostUID != "", Placeholders: n == l.standby, Intent: n.intent, Editor: n.driftBy,
		Copy: scheduler.Copy{
			CurrentPodRevision: n.reportedRevision, UpdatePodRevision: n.revision,
			HostUID: n.hostUID, HostGeneration: n.hostGeneration, Serial: n.serial,
			Replicas: n.replicas, FirstOrdinal: n.first, Partition: n.partition, KeepsClaims: n.keepClaims,
			Observed: n.observed == n.generation, Total: n.total, Ready: n.ready, Available: n.ready, Updated: n.updated,
			Refusal: n.refusal, RefusedSince: Epoch.Add(n.refusedSince),
		},
	}
	if n.stored.Managed {
		n.stored.Revision = n.revision
	}
	m.changes = append(m.changes, change{key: key{l.app.index, n == l.standby}, object: n.stored})
}

// update follows a change to an object from outside the member's controllers.
func (l *local) update(n *native) {
	l.store(n)
	l.syncIn(controllerDelay)
	l.member.publish()
}

// drop deletes the copy or the placeholders, if there is such an object.
func (l *local) drop(placeholders bool) {
	m, slot := l.member, l.slot(placeholders)
	if *slot != nil {
		m.changes = append(m.changes, change{key{l.app.index, placeholders}, (*slot).stored, strconv.Itoa(m.world.nextID())})
		*slot = nil
	}
	l.syncIn(controllerDelay)
	m.publish()
}

// remove deletes the copy and its pods.
func (l *local) remove() {
	for i := range l.pods {
		l.deletePod(&l.pods[i])
	}
	l.drop(false)
}
