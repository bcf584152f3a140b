package capacity

import (
	"maps"
	"slices"
)

// Clone returns an independent copy without a listener, for plans that must not touch the real reservations.
func (l *Cache) Clone() *Cache {
	l.mu.Lock()
	defer l.mu.Unlock()
	c := NewCache(Listener{})
	c.now, c.seed, c.feeds = l.now, l.seed, l.feeds
	c.rules, c.growth, c.queues.served = l.rules, l.growth, l.queues.served
	c.columns, c.requested, c.whole = maps.Clone(l.columns), slices.Clone(l.requested), l.whole.clone()
	c.warnings, c.rejections = maps.Clone(l.warnings), maps.Clone(l.rejections)
	c.quotas, c.limitRanges = l.quotas.clone(), l.limitRanges.clone()
	c.priorityClasses, c.runtimeClasses = l.priorityClasses.clone(), l.runtimeClasses.clone()
	for namespace, charges := range l.charges {
		c.charges[namespace] = maps.Clone(charges)
	}

	c.nodes, c.nodeIDs, c.freeIDs = slices.Clone(l.nodes), maps.Clone(l.nodeIDs), slices.Clone(l.freeIDs)
	for i := range c.nodes {
		n := &c.nodes[i]
		n.load, n.holds = n.clone(), make([]*hold, len(n.holds))
	}
	c.owners = make(map[WorkloadKey]*account, len(l.owners))
	for owner, a := range l.owners {
		c.owners[owner] = &account{owner, slices.Clone(a.pods), a.bound, a.unbound, c.copyReservation(a.reservation)}
	}
	for _, q := range l.queues.inOrder() {
		for e := q.Front(); e != nil; e = e.Next() {
			c.requeue(c.owners[e.Value.(*reservation).owner].reservation)
		}
	}
	return c
}

func (l *Cache) copyReservation(original *reservation) *reservation {
	if original == nil {
		return nil
	}
	r := new(*original)
	r.holds, r.ticket = nil, nil
	for _, h := range original.holds {
		h = &hold{r, h.node, h.count, h.position}
		l.nodes[h.node].holds[h.position], r.holds = h, append(r.holds, h)
	}
	return r
}

func (ld *load) clone() load {
	return load{slices.Clone(ld.used), slices.Clone(ld.yielding), slices.Clone(ld.listening)}
}

func (c catalog[D]) clone() catalog[D] {
	clone := make(catalog[D], len(c))
	for namespace, entries := range c {
		clone[namespace] = slices.Clone(entries)
	}
	return clone
}
