// Package capacity keeps a compact ledger of one member's nodes, pods and quotas. From it come a workload's pod
// analysis, its predicted room, and the reservations that keep two workloads from spending the same room.
//
// The package holds no client: events arrive through the ledger's sinks.
package capacity

import (
	"hash/maphash"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// WorkloadKey is the native object that pods belong to: a Deployment, a ReplicaSet or a StatefulSet. The pods of a
// Deployment's ReplicaSets belong to the Deployment.
type WorkloadKey struct{ Kind, Namespace, Name string }

// Listener hears of changes to a ledger. Its functions may be nil, and may call the ledger.
type Listener struct {
	// PodsChanged is called when Pods may give another answer for the owner.
	PodsChanged func(WorkloadKey)
	// RoomGrew is called when more pods may fit than before.
	RoomGrew func()
}

// Cache is the books of one member. It is safe for concurrent use.
type Cache struct {
	listener Listener
	now      func() time.Time
	seed     maphash.Seed

	mu    sync.Mutex
	feeds [feedCount]feed
	news  news

	owners map[WorkloadKey]*account
	// podIndex is nil in a clone until it is needed.
	podIndex   map[podKey]podRef
	warnings   map[warningKey]warning
	rejections map[WorkloadKey]rejection

	nodes     []node
	nodeIDs   map[string]nodeID
	freeIDs   []nodeID
	verdicts  map[string][]verdict
	columns   map[corev1.ResourceName]int
	requested vector // by bound pods
	whole     load   // of bound pods and reservations, as if the member were one node

	// charges holds, by namespace and footprint, what counts against quotas. Pods share the footprints found here.
	charges         map[string]map[string]tally
	quotas          catalog[quota]
	limitRanges     catalog[[]corev1.LimitRangeItem]
	priorityClasses catalog[priorityClass]
	runtimeClasses  catalog[runtimeClass]

	// rules counts the changes to the four catalogs, and growth the times that room grew.
	rules, growth uint64
	queues        queues
	fitsScratch   []int32
}

// news is what the listener is told once the lock is released.
type news struct {
	owners []WorkloadKey
	grew   bool
}

// NewCache returns a ledger in which everything is unknown.
func NewCache(listener Listener) *Cache {
	return &Cache{
		listener:        listener,
		now:             time.Now,
		seed:            maphash.MakeSeed(),
		owners:          map[WorkloadKey]*account{},
		warnings:        map[warningKey]warning{},
		rejections:      map[WorkloadKey]rejection{},
		nodeIDs:         map[string]nodeID{},
		verdicts:        map[string][]verdict{},
		columns:         map[corev1.ResourceName]int{},
		charges:         map[string]map[string]tally{},
		quotas:          catalog[quota]{},
		limitRanges:     catalog[[]corev1.LimitRangeItem]{},
		priorityClasses: catalog[priorityClass]{},
		runtimeClasses:  catalog[runtimeClass]{},
		queues:          queues{byKey: map[queueKey]*queue{}},
	}
}

// update runs change under the lock, and then tells the listener.
func (l *Cache) update(change func()) {
	news := func() news {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.news = news{}
		change()
		return l.news
	}()
	if l.listener.PodsChanged != nil {
		for _, owner := range news.owners {
			l.listener.PodsChanged(owner)
		}
	}
	if news.grew && l.listener.RoomGrew != nil {
		l.listener.RoomGrew()
	}
}

func (l *Cache) podsChanged(owner WorkloadKey) {
	if owner.Kind != "" {
		l.news.owners = append(l.news.owners, owner)
	}
}

func (l *Cache) roomGrew() {
	l.growth++
	l.news.grew = true
}

// Totals sums up a member.
type Totals struct {
	Nodes, ReadyNodes int32
	// Allocatable is that of all nodes, and Requested that of the bound pods that are not terminating.
	Allocatable, Requested corev1.ResourceList
	// Unknown says why room is unknown, and is empty when it is known.
	Unknown string
}

// Totals returns the member's sums.
func (l *Cache) Totals() Totals {
	l.mu.Lock()
	defer l.mu.Unlock()
	totals := Totals{Allocatable: l.resourceList(l.allocatable()), Requested: l.resourceList(l.requested), Unknown: l.unknown()}
	for i := range l.nodes {
		if l.nodes[i].object != nil {
			totals.Nodes++
		}
		if l.nodes[i].ready {
			totals.ReadyNodes++
		}
	}
	return totals
}
