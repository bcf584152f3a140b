package dependency

import (
	"context"
	"errors"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/klog/v2"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/internal/render"
)

// objectScope is the scope of one reconcile of one object.
type objectScope struct {
	scope
	key      objectKey
	entry    *entry
	resource schema.GroupVersionResource
	// needs are the entry's when the reconcile began. Only these get its result.
	needs map[capacity.WorkloadKey]*need
	in    *input
}

// reconcileObject makes the member's object what the workloads that need it want.
func (s scope) reconcileObject(ctx context.Context, key objectKey) (done bool) {
	o := &objectScope{scope: s, key: key}
	if beingRemoved := o.observeNeeds(); beingRemoved || len(o.needs) == 0 {
		return !beingRemoved
	}
	o.observeObjects(ctx)

	d := o.decide()
	if d.manifest != nil {
		d = o.confirmAndWrite(ctx, d)
	}
	if d.pullSecretsInMember {
		o.readPullSecrets(ctx, d)
	}

	o.entry.history = d.history
	if !d.inconclusive {
		o.publish(d)
	}
	if d.retryAfter > 0 {
		s.objects.queue.AddAfter(key, d.retryAfter)
	}
	return !d.retry
}

func (o *objectScope) decide() *decision {
	o.controller.deciding.Lock(o.key.namespace)
	defer o.controller.deciding.Unlock(o.key.namespace)
	return decide(o.in)
}

// observeNeeds starts the input with the workloads that need the object.
func (o *objectScope) observeNeeds() (beingRemoved bool) {
	o.controller.mu.Lock()
	defer o.controller.mu.Unlock()
	if o.entry = o.clusterWorker.entry(o.key); o.entry == nil {
		return false
	}
	o.in = &input{ref: o.key.ref, hostID: o.controller.host.id, cluster: o.view.Cluster, memberIsHost: o.isHost(),
		pullSecrets: o.entry.pullSecrets, history: o.entry.history}
	if o.key.kind == budgetKind {
		o.in.placements = o.controller.placementsIn(o.key.namespace)
	}
	o.needs = map[capacity.WorkloadKey]*need{}
	for workload, n := range o.entry.needs {
		if n.reason != local {
			o.needs[workload] = n
			o.in.referrers = append(o.in.referrers, referrer{workload: workload, created: n.owner.created, usage: n.usage,
				permissions: n.owner.permissions, write: n.owner.writesOn(o.view.Connection)})
		}
	}
	return o.index[o.key.namespace][o.key.kind].removing == o.key.name
}

// observeObjects reads the member's object from the cache, and the host's from the host.
func (o *objectScope) observeObjects(ctx context.Context) {
	in, host := o.in, o.controller.host
	if o.resource, in.sourceErr = host.resourceOf(ctx, in.kind); in.sourceErr != nil {
		return
	}
	in.found, in.foundErr = o.cacheFor(o.key.namespace, in.kind, o.resource).get(in.name)
	if errors.Is(in.foundErr, errNotListed) {
		return
	}
	o.controller.watchSources(in.kind, o.resource)
	in.source, in.sourceErr = host.get(ctx, o.resource, o.key)
	o.observePermissions()
}

// observePermissions reads the inputs that may forbid a write. They can change during any request.
func (o *objectScope) observePermissions() {
	in := o.in
	overrider, overridden := parseWorkloadName(o.key.namespace, in.found.overriddenBy)
	overriderRuns := false
	if overridden && o.needs[overrider] == nil {
		c := o.view.Objects.Get(overrider)
		overriderRuns = c != nil && c.Managed
	}

	o.controller.mu.Lock()
	defer o.controller.mu.Unlock()
	in.now, in.memberWritable = time.Now(), o.mayWrite(o.key.namespace)
	for i, r := range in.referrers {
		n := o.needs[r.workload]
		in.referrers[i].withdrawn = o.entry.needs[r.workload] != n || !n.owner.writesOn(o.view.Connection)
	}
	n := o.entry.needs[overrider]
	declaredMeanwhile := n != nil && n.reason != local
	in.overriderUndeclared = overriderRuns && (declaredMeanwhile || o.declared(overrider) == nil)
}

// confirmAndWrite decides again from the member's live object, because the cache may be behind, even behind Shoal's
// own last write. It carries out the new decision, and returns it.
func (o *objectScope) confirmAndWrite(ctx context.Context, fromCache *decision) *decision {
	live, version, err := o.getLive(ctx, o.resource, o.key)
	if err != nil {
		fromCache.history = o.in.history // Drift that only the cache shows does not count.
		fromCache.recordFailure(o.in, err)
		return fromCache
	}
	o.in.found = live
	o.observePermissions()
	d := o.decide()
	if d.action != actionWrite {
		return d
	}
	written, err := o.write(ctx, d.manifest, version)
	if err != nil {
		d.recordFailure(o.in, err)
		return d
	}
	d.recordWrite(stateOf(written))
	klog.FromContext(ctx).V(1).Info("Copied a dependency", "namespace", o.key.namespace, "object", o.key.String())
	return d
}

func (o *objectScope) readPullSecrets(ctx context.Context, d *decision) {
	account, err := o.client().Get(ctx, o.key.name, metav1.GetOptions{})
	if err != nil {
		d.inconclusive, d.retry = true, true
		return
	}
	d.pullSecrets = render.PullSecrets(account)
}

// publish records each referrer's result, and enqueues the workloads for which it is new.
func (o *objectScope) publish(d *decision) {
	o.controller.mu.Lock()
	defer o.controller.mu.Unlock()
	if !slices.Equal(o.entry.pullSecrets, d.pullSecrets) {
		o.entry.pullSecrets = d.pullSecrets
		for _, n := range o.entry.needs {
			n.owner.invalidate()
		}
	}
	for _, r := range o.in.referrers {
		n := o.needs[r.workload]
		if result := d.resultFor(o.key.ref, r); !n.reconciled || n.result != result {
			n.reconciled, n.result = true, result
			o.controller.enqueueWorkload(r.workload)
		}
	}
}
