// Package dependency keeps in each member what the pods there need from the host.
//
// A workload declares its revisions for each member. That makes a request, with a need for each object. The needs of
// all workloads for one object in one member meet in an item, which that member's outpost settles: it reads the host's
// object, writes the member's if it must, and leaves a verdict on each need. Marked objects without an item are swept.
package dependency

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/federation/internal/cluster"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// Keeper copies dependencies to the members, and removes them.
type Keeper struct {
	*Locals
	ctx   context.Context
	fleet *cluster.Fleet
	host  *host
	wake  func(capacity.WorkloadKey)

	// mu guards all that follows, and all that can be reached from it. It is never held during a request.
	mu           sync.Mutex
	declarations map[string]map[capacity.WorkloadKey]*declaration // by namespace
	outposts     map[string]*outpost
	services     serviceIndex
}

// declaration is what one workload has asked for.
type declaration struct {
	key      capacity.WorkloadKey
	created  int64
	basis    basis
	requests []*request
}

// basis changes whenever the workload may have, in a way that matters here.
type basis struct {
	uid        types.UID
	generation int64
	// adopts lets the workload take unmarked objects, and succeeds those of another host.
	adopts, succeeds bool
}

// Setup returns a Keeper once it has read the host's Services. It must be called before the fleet has members. The
// function wake, which must not block, is told when Declare or Lacks may have another answer for a workload.
func Setup(ctx context.Context, mgr manager.Manager, fleet *cluster.Fleet, wake func(capacity.WorkloadKey)) (*Keeper, error) {
	ctx = klog.NewContext(ctx, mgr.GetLogger().WithName("dependency"))
	k := newKeeper(ctx, fleet, wake)
	var err error
	if k.host, err = connectHost(ctx, mgr.GetConfig(), k); err != nil {
		return nil, err
	}
	if err := k.followServices(); err != nil {
		return nil, fmt.Errorf("listing the host's Services: %w", err)
	}
	fleet.Listen(cluster.Listener{MemberChanged: k.memberChanged})
	return k, nil
}

func newKeeper(ctx context.Context, fleet *cluster.Fleet, wake func(capacity.WorkloadKey)) *Keeper {
	return &Keeper{Locals: NewLocals(wake), ctx: ctx, fleet: fleet, wake: wake, services: newServiceIndex(),
		declarations: map[string]map[capacity.WorkloadKey]*declaration{}, outposts: map[string]*outpost{}}
}

// Declare replaces all that a workload needs in the answering members. The others keep what was declared.
func (k *Keeper) Declare(key capacity.WorkloadKey, w v1.Workload, wants []Want) Report {
	k.mu.Lock()
	defer k.mu.Unlock()
	d := k.declarationOf(key, w)
	d.requests = slices.DeleteFunc(d.requests, func(r *request) bool {
		if k.outlasts(r, wants) {
			return false
		}
		r.releaseNeeds()
		return true
	})

	var report Report
	for _, want := range wants {
		if _, joined := k.fleet.View(want.Member.Name); joined {
			r := d.requestIn(k.outpostOf(want.Member.Name))
			r.update(w, want)
			r.answer(want.Member, &report)
		}
	}
	slices.Sort(report.Warnings)
	report.Warnings = slices.Compact(report.Warnings)
	return report
}

// outlasts is true of a request whose member is still the same, and is either wanted or does not answer.
func (k *Keeper) outlasts(r *request, wants []Want) bool {
	name := r.post.name
	if k.outposts[name] != r.post {
		return false
	}
	if slices.ContainsFunc(wants, func(want Want) bool { return want.Member.Name == name }) {
		return true
	}
	m, joined := k.fleet.View(name)
	return joined && m.Connection == nil
}

// Forget drops all that a workload has declared.
func (k *Keeper) Forget(key capacity.WorkloadKey) {
	k.Locals.Forget(key)
	k.mu.Lock()
	defer k.mu.Unlock()
	if d := k.declarations[key.Namespace][key]; d != nil {
		for _, r := range d.requests {
			r.releaseNeeds()
		}
		delete(k.declarations[key.Namespace], key)
		if len(k.declarations[key.Namespace]) == 0 {
			delete(k.declarations, key.Namespace)
		}
	}
}

func (k *Keeper) declarationOf(key capacity.WorkloadKey, w v1.Workload) *declaration {
	d := k.declarations[key.Namespace][key]
	if d == nil {
		if k.declarations[key.Namespace] == nil {
			k.declarations[key.Namespace] = map[capacity.WorkloadKey]*declaration{}
		}
		d = &declaration{key: key}
		k.declarations[key.Namespace][key] = d
	}
	annotations := w.GetAnnotations()
	now := basis{
		uid:        w.GetUID(),
		generation: w.GetGeneration(),
		adopts:     annotations[v1.AnnotationAdopt] == "true",
		succeeds:   annotations[v1.AnnotationTookOver] != "",
	}
	if now != d.basis {
		for _, r := range d.requests {
			r.stale = true
			if now.uid != d.basis.uid || now.adopts != d.basis.adopts || now.succeeds != d.basis.succeeds {
				r.connection = nil // Its rights have changed, so every verdict is void.
			}
		}
		d.basis, d.created = now, w.GetCreationTimestamp().Unix()
	}
	return d
}

// find returns nil where the workload has no request, and may be called on no declaration.
func (d *declaration) find(post *outpost) *request {
	if d != nil {
		for _, r := range d.requests {
			if r.post == post {
				return r
			}
		}
	}
	return nil
}

func (d *declaration) requestIn(post *outpost) *request {
	r := d.find(post)
	if r == nil {
		r = &request{declaration: d, post: post, stale: true}
		d.requests = append(d.requests, r)
	}
	return r
}
