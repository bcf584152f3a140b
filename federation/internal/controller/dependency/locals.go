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

// Locals finds out which members have the objects in a workload's dependencies.local. It only reads, and only members.
type Locals struct {
	wake func(capacity.WorkloadKey)

	mu       sync.Mutex
	lookouts map[lookoutKey]*lookout
	asked    map[capacity.WorkloadKey]map[string][]lookoutKey // by workload and member
}

type lookoutKey struct {
	connection *cluster.Connection
	namespace  string
	kind       schema.GroupVersionKind
}

// lookout is a shelf, with the workloads that wait on it and the names that each has asked for.
type lookout struct {
	*shelf
	askers map[capacity.WorkloadKey][]string
}

// NewLocals returns Locals that call wake, which must not block, when Lacks may have another answer for a workload.
func NewLocals(wake func(capacity.WorkloadKey)) *Locals {
	return &Locals{wake: wake, lookouts: map[lookoutKey]*lookout{}, asked: map[capacity.WorkloadKey]map[string][]lookoutKey{}}
}

// Lacks names the local dependencies that a member does not have, or cannot be seen to have. It does not block: known
// is false while they are being looked up.
func (l *Locals) Lacks(key capacity.WorkloadKey, w v1.Workload, m cluster.View) (missing string, known bool) {
	objects := w.WorkloadSpec().Dependencies.Local
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(objects) == 0 || !kinds.AllowsNamespace(m.Cluster, key.Namespace) {
		l.ask(key, m.Name, nil)
		return "", true
	}
	if m.Connection == nil {
		return "", false
	}
	questions := map[lookoutKey][]string{}
	keyOf := func(object v1.ObjectRef) lookoutKey {
		version := schema.FromAPIVersionAndKind(cmp.Or(object.APIVersion, "v1"), object.Kind).Version
		return lookoutKey{m.Connection, key.Namespace, refOf(object).kind.WithVersion(version)}
	}
	for _, object := range objects {
		questions[keyOf(object)] = append(questions[keyOf(object)], object.Name)
	}
	l.ask(key, m.Name, questions)

	var lacking []string
	for _, object := range objects {
		switch found, err := l.lookouts[keyOf(object)].get(object.Name); {
		case errors.Is(err, errNotListed):
			return "", false
		case err != nil:
			lacking = append(lacking, fmt.Sprintf("%s, which cannot be looked up: %s", refOf(object), explainRead(err)))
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
	for name := range l.asked[key] {
		l.ask(key, name, nil)
	}
}

// ask replaces a workload's questions about one member.
func (l *Locals) ask(key capacity.WorkloadKey, memberName string, questions map[lookoutKey][]string) {
	for _, old := range l.asked[key][memberName] {
		if questions[old] != nil {
			continue
		}
		out := l.lookouts[old]
		delete(out.askers, key)
		if len(out.askers) == 0 {
			out.close()
			delete(l.lookouts, old)
		}
	}
	delete(l.asked[key], memberName)
	if len(l.asked[key]) == 0 {
		delete(l.asked, key)
	}
	for where, names := range questions {
		if l.lookouts[where] == nil {
			l.lookouts[where] = l.open(where)
		}
		l.lookouts[where].askers[key] = names
		if l.asked[key] == nil {
			l.asked[key] = map[string][]lookoutKey{}
		}
		l.asked[key][memberName] = append(l.asked[key][memberName], where)
	}
}

func (l *Locals) open(where lookoutKey) *lookout {
	out := &lookout{askers: map[capacity.WorkloadKey][]string{}}
	out.shelf = openShelf(where.connection.Context(), &discovered{lookoutKey: where}, func(name string) {
		l.mu.Lock()
		defer l.mu.Unlock()
		for key, names := range out.askers {
			if name == "" || slices.Contains(names, name) {
				l.wake(key)
			}
		}
	})
	return out
}
