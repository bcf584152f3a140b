package workload

import (
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/internal/protocol"
	"shoal.dev/shoal/scheduler"
)

// deletionOf tells whether this host has deleted the workload of a stray, and if the stray is to keep running.
func (c *Controller) deletionOf(view *cluster.View, key capacity.WorkloadKey, stray *protocol.Object) (deleted, orphan bool) {
	if record := c.records.covering(key, stray); record != nil {
		return true, record.Orphan
	}
	return view.DeletionPending(stray.HostUID)
}

func (s *state) isOfDeletedWorkload(view *cluster.View, o *protocol.Object) bool {
	if !o.Managed || !o.Deleting && !protocol.IsStray(o, s.Stored) {
		return false
	}
	key := s.key
	if o.Placeholders {
		key = s.placeholders
	}
	deleted, _ := s.c.deletionOf(view, key, o)
	return deleted
}

// awaitsStrayCheck is true while an object of the workload's name may turn out to be that of a deleted workload. A plan
// would take it for another host's, and freeze the workload for good.
func (p *pass) awaitsStrayCheck() (waits bool) {
	for i := range p.views {
		view := &p.views[i]
		if o := view.Objects.Get(p.key); view.Contact == scheduler.Answering && protocol.IsStray(o, p.Stored) && p.c.records.needsSearch(p.key, o) {
			p.c.garbageCollector.check(view.Name, p.key)
			waits = true
		}
	}
	return waits
}

// Strays returns the objects in a member that have Shoal's marks, belong to no workload of this host, and are not about
// to be removed. known is false until the member has been scanned.
func (c *Controller) Strays(member string) (keys []capacity.WorkloadKey, known bool) {
	l := &c.garbageCollector.listed
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.byMember[member].UnsortedList(), l.byMember[member] != nil
}

// strayList holds the strays of each member that has been scanned.
type strayList struct {
	mu       sync.Mutex
	byMember map[string]sets.Set[capacity.WorkloadKey]
}

// begin takes the result of a member's first scan. After that, set follows each object.
func (l *strayList) begin(member string, keys []capacity.WorkloadKey) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byMember == nil {
		l.byMember = map[string]sets.Set[capacity.WorkloadKey]{}
	}
	if l.byMember[member] == nil {
		l.byMember[member] = sets.New(keys...)
	}
}

func (l *strayList) forget(member string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.byMember, member)
}

func (l *strayList) has(at location) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.byMember[at.member].Has(at.key)
}

func (l *strayList) set(at location, listed bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if keys := l.byMember[at.member]; keys != nil && listed {
		keys.Insert(at.key)
	} else {
		keys.Delete(at.key)
	}
}
