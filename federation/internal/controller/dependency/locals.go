package dependency

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// Locals checks which members have the objects in a workload's dependencies.local. It reads members, and nothing else.
type Locals struct {
	enqueueWorkload func(capacity.WorkloadKey)

	mu      sync.Mutex
	watches map[watchKey]*localWatch
	// subscriptions holds the watches that each workload uses in each member.
	subscriptions map[capacity.WorkloadKey]map[string][]watchKey
}

type watchKey struct {
	member, namespace string
	kind              schema.GroupVersionKind
}

// localWatch is a cache, with the workloads that use it and the names that each looks for.
type localWatch struct {
	*metadataCache
	subscribers map[capacity.WorkloadKey][]string
}

// NewLocals returns Locals that call enqueueWorkload, which must not block, when Lacks may have another answer.
func NewLocals(enqueueWorkload func(capacity.WorkloadKey)) *Locals {
	return &Locals{
		enqueueWorkload: enqueueWorkload,
		watches:         map[watchKey]*localWatch{},
		subscriptions:   map[capacity.WorkloadKey]map[string][]watchKey{},
	}
}

// Lacks names the local dependencies that a member does not have, or that Shoal cannot read there. It does not block:
// known is false while they are being listed.
func (l *Locals) Lacks(key capacity.WorkloadKey, w v1.Workload, m cluster.View) (missing string, known bool) {
	objects := w.WorkloadSpec().Dependencies.Local
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(objects) == 0 || !kinds.AllowsNamespace(m.Cluster, key.Namespace) {
		l.subscribe(key, m.Name, nil)
		return "", true
	}
	if m.Connection == nil {
		return "", false
	}
	names := map[watchKey][]string{}
	keyOf := func(object v1.ObjectRef) watchKey {
		version := schema.FromAPIVersionAndKind(cmp.Or(object.APIVersion, "v1"), object.Kind).Version
		return watchKey{m.Name, key.Namespace, refOf(object).kind.WithVersion(version)}
	}
	for _, object := range objects {
		names[keyOf(object)] = append(names[keyOf(object)], object.Name)
	}
	l.subscribe(key, m.Name, names)
	if m.Connection.Context().Err() != nil {
		return "", false // The caches may already follow a newer connection.
	}
	for watched := range names {
		l.watches[watched].follow(m.Connection, &discoveringSource{watchKey: watched, connection: m.Connection})
	}

	var lacking []string
	for _, object := range objects {
		switch found, err := l.watches[keyOf(object)].get(object.Name); {
		case errors.Is(err, errNotListed):
			return "", false
		case err != nil:
			lacking = append(lacking, fmt.Sprintf("%s, which cannot be looked up: %s", refOf(object), explainList(err)))
		case !found.exists():
			lacking = append(lacking, refOf(object).String())
		}
	}
	return strings.Join(lacking, " and "), true
}

// Forget ends the watches that only this workload needed.
func (l *Locals) Forget(key capacity.WorkloadKey) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for member := range l.subscriptions[key] {
		l.subscribe(key, member, nil)
	}
}

// subscribe replaces the names that a workload looks for in one member.
func (l *Locals) subscribe(workload capacity.WorkloadKey, member string, names map[watchKey][]string) {
	for _, old := range l.subscriptions[workload][member] {
		if names[old] != nil {
			continue
		}
		watch := l.watches[old]
		delete(watch.subscribers, workload)
		if len(watch.subscribers) == 0 {
			watch.stop()
			delete(l.watches, old)
		}
	}
	delete(l.subscriptions[workload], member)
	if len(l.subscriptions[workload]) == 0 {
		delete(l.subscriptions, workload)
	}
	for key := range names {
		if l.watches[key] == nil {
			l.watches[key] = l.newWatch()
		}
		l.watches[key].subscribers[workload] = names[key]
		if l.subscriptions[workload] == nil {
			l.subscriptions[workload] = map[string][]watchKey{}
		}
		l.subscriptions[workload][member] = append(l.subscriptions[workload][member], key)
	}
}

func (l *Locals) newWatch() *localWatch {
	watch := &localWatch{subscribers: map[capacity.WorkloadKey][]string{}}
	watch.metadataCache = newMetadataCache(func(name string) {
		l.mu.Lock()
		defer l.mu.Unlock()
		for workload, names := range watch.subscribers {
			if name == anyObject || slices.Contains(names, name) {
				l.enqueueWorkload(workload)
			}
		}
	})
	return watch
}
