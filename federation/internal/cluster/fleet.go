// Package cluster keeps a connection, caches and a health probe for each member of the fleet.
package cluster

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/federation/internal/cluster/reflector"
	"shoal.dev/shoal/internal/protocol"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// Fleet is the set of members.
type Fleet struct {
	ctx       context.Context
	timing    protocol.Timing
	listeners listeners
	views     atomic.Pointer[[]View]
	loaded    chan struct{}
	// serverStartTimeout is how long an API server that is starting may refuse good credentials.
	serverStartTimeout time.Duration
	watchIdleTimeout   time.Duration

	mu      sync.Mutex
	members map[string]*Member
}

// NewFleet returns a fleet without members, whose connections end with ctx.
func NewFleet(ctx context.Context, timing protocol.Timing) *Fleet {
	f := &Fleet{ctx: ctx, timing: timing, members: map[string]*Member{}, loaded: make(chan struct{}),
		serverStartTimeout: 30 * time.Second, watchIdleTimeout: reflector.DefaultIdleTimeout}
	f.views.Store(&[]View{})
	return f
}

// Listen adds a listener. It must be called before the first member is set.
func (f *Fleet) Listen(l Listener) { f.listeners = append(f.listeners, l) }

// MarkLoaded says that every member that the host had at the start has been set.
func (f *Fleet) MarkLoaded() { close(f.loaded) }

// Loaded is closed by MarkLoaded. Before that, a member that is missing from Views may well exist.
func (f *Fleet) Loaded() <-chan struct{} { return f.loaded }

// Views returns all members, sorted by name.
func (f *Fleet) Views() []View { return *f.views.Load() }

// View returns one member.
func (f *Fleet) View(name string) (View, bool) { return Find(f.Views(), name) }

// Set adds or updates a member. Without a config, problem says why there is none.
func (f *Fleet) Set(cluster *v1.MemberCluster, config *rest.Config, problem error) {
	f.update(f.ctx, func() {
		m := f.members[cluster.Name]
		if m != nil && m.cluster.UID != cluster.UID {
			m.disconnect()
			m = nil
		}
		if m == nil {
			m = f.newMember(cluster)
			f.members[cluster.Name] = m
		}
		m.cluster = cluster
		m.reconfigure(config, problem)
	})
}

// Remove forgets a member.
func (f *Fleet) Remove(name string) {
	f.update(f.ctx, func() {
		if m := f.members[name]; m != nil {
			m.disconnect()
			delete(f.members, name)
		}
	})
}

func (f *Fleet) newMember(cluster *v1.MemberCluster) *Member {
	name := cluster.Name
	m := &Member{Name: name, fleet: f}
	m.connectingUntil, m.lastProbe.Clocks = time.Now().Add(firstSyncTimeout), cluster.Status.MemberClocks
	m.clusterID, m.version = cluster.Status.ClusterID, cluster.Status.Version
	m.Capacity = capacity.NewCache(capacity.Listener{
		PodsChanged: func(key capacity.WorkloadKey) { f.listeners.podsChanged(name, key) },
		RoomGrew:    func() { f.listeners.roomGrew(name) },
	})
	m.Objects = newObjects(m.Capacity, func(key capacity.WorkloadKey, object *protocol.Object) { f.listeners.objectChanged(name, key, object) })
	return m
}

// probeInterval is half a second, and longer in a fleet so large that probes would keep the process busy.
func (f *Fleet) probeInterval() time.Duration {
	return min(probeTimeout, max(time.Second/2, time.Duration(len(f.Views()))*30*time.Millisecond))
}

// update makes a change under the lock, unless ctx has ended, and publishes the new views.
func (f *Fleet) update(ctx context.Context, change func()) {
	f.updateIf(ctx, func() bool {
		change()
		return true
	})
}

// afterProbe is update for a probe. Probes are frequent, so it publishes nothing while all members answer.
func (f *Fleet) afterProbe(ctx context.Context, m *Member, change func()) {
	var result protocol.ProbeResult
	f.updateIf(ctx, func() bool {
		reason, connecting := m.reason, m.connectingUntil
		change()
		result = m.lastProbe
		return m.reason != reason || m.connectingUntil != connecting || m.reason != v1.MemberAnswering ||
			slices.ContainsFunc(f.Views(), func(v View) bool { return v.Clocks.SilentSince != nil && v.Clocks.FailoverClockStart == nil })
	})
	if result.Answers {
		f.listeners.probed(m.Name, time.Since(result.ProbedAt))
	}
}

func (f *Fleet) updateIf(ctx context.Context, change func() (shouldPublish bool)) {
	var changed []string
	f.mu.Lock()
	if ctx.Err() == nil && change() {
		changed = f.publish()
	}
	f.mu.Unlock()
	for _, name := range changed {
		f.listeners.memberChanged(name)
	}
}

// publish brings the clocks up to date, stores new views, and returns the members whose view has changed.
func (f *Fleet) publish() (changed []string) {
	members := slices.SortedFunc(maps.Values(f.members), func(a, b *Member) int { return strings.Compare(a.Name, b.Name) })
	firstByID := firstMembersByClusterID(members)
	f.setClocks(members, firstByID)

	before, views := f.Views(), make([]View, len(members))
	for i, m := range members {
		views[i] = m.view(firstByID[m.clusterID])
		if old, found := Find(before, m.Name); !found || !old.equal(&views[i]) {
			changed = append(changed, m.Name)
		}
	}
	for _, old := range before {
		if f.members[old.Name] == nil {
			changed = append(changed, old.Name)
		}
	}
	f.views.Store(&views)
	return changed
}

// firstMembersByClusterID finds the member that had each cluster ID first. Any other member with that ID is a duplicate.
func firstMembersByClusterID(members []*Member) map[string]*Member {
	rank := func(m *Member) int {
		if m.cluster.Status.ClusterID == m.clusterID {
			return 0
		}
		return 1
	}
	firstByID := make(map[string]*Member, len(members))
	for _, m := range members {
		first := firstByID[m.clusterID]
		if m.clusterID != "" && (first == nil || cmp.Or(cmp.Compare(rank(m), rank(first)),
			m.cluster.CreationTimestamp.Compare(first.cluster.CreationTimestamp.Time)) < 0) {
			firstByID[m.clusterID] = m
		}
	}
	return firstByID
}

func (f *Fleet) setClocks(members []*Member, firstByID map[string]*Member) {
	select {
	case <-f.loaded:
	default:
		return // The hold on mass failover counts regions, so it needs all members.
	}
	var probed []*Member
	var results []protocol.ProbeResult
	for _, m := range members {
		unusable := m.config == nil || m.reason == v1.MemberBadCredentials && m.lastProbe.ProbedAt.IsZero()
		if first := firstByID[m.clusterID]; !unusable && (first == nil || first == m) {
			m.lastProbe.Name, m.lastProbe.Region = m.Name, m.cluster.Labels[corev1.LabelTopologyRegion]
			m.lastProbe.ProxyUnreachable = m.reason == v1.MemberProxyUnreachable
			probed, results = append(probed, m), append(results, m.lastProbe)
		}
	}
	protocol.SetClocks(time.Now(), results, f.timing)
	for i, m := range probed {
		m.lastProbe.Clocks = results[i].Clocks
	}
}
