package dependency

import (
	"context"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"

	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// companions knows the host's objects that have an application's label. Each of its workloads includes them all. Nothing
// is watched until a workload is part of an application.
type companions struct {
	byApplication map[types.NamespacedName]sets.Set[ref]
	applicationOf map[objectKey]string
	// watches holds an informer for each kind that may be copied. It is nil until those kinds are known.
	watches map[schema.GroupKind]*companionWatch
	// wanted is closed when the first workload of an application declares.
	wanted chan struct{}
}

type companionWatch struct {
	stop context.CancelFunc
	// answered is true once the first list has ended or failed, and listed once one has ended.
	answered bool
	listed   func() bool
}

func newCompanions() companions {
	return companions{byApplication: map[types.NamespacedName]sets.Set[ref]{}, applicationOf: map[objectKey]string{}, wanted: make(chan struct{})}
}

// of returns the objects of a workload's application, and starts the informers if they do not run yet.
func (x *companions) of(w v1.Workload) sets.Set[ref] {
	name := kinds.ApplicationOf(w)
	if name == "" {
		return nil
	}
	select {
	case <-x.wanted:
	default:
		close(x.wanted)
	}
	return x.byApplication[types.NamespacedName{Namespace: w.GetNamespace(), Name: name}]
}

// pending is true while pods that started now could lack a companion. A kind that cannot be listed holds no pod back.
func (x *companions) pending() bool {
	return x.anyWatch(func(w *companionWatch) bool { return !w.answered })
}

// incomplete is true while a copy in a member may be that of a companion that is not known.
func (x *companions) incomplete() bool {
	return x.anyWatch(func(w *companionWatch) bool { return !w.answered || !w.listed() })
}

func (x *companions) anyWatch(holds func(*companionWatch) bool) bool {
	for _, w := range x.watches {
		if holds(w) {
			return true
		}
	}
	return x.watches == nil
}

// watchCompanions follows the grants until ctx ends.
func (c *Controller) watchCompanions(ctx context.Context) {
	select {
	case <-c.companions.wanted:
	case <-ctx.Done():
		return
	}
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		if granted, err := c.host.resources(ctx); err == nil {
			c.setCompanionKinds(ctx, granted)
		}
	}, companionGrantsInterval)
}

// companionGrantsInterval is how long the objects of a kind that has just been granted may go unnoticed.
const companionGrantsInterval = 5 * time.Second

func (c *Controller) setCompanionKinds(ctx context.Context, granted resources) {
	c.mu.Lock()
	defer c.mu.Unlock()
	x := &c.companions
	if x.watches == nil {
		x.watches = map[schema.GroupKind]*companionWatch{}
	}
	for kind, w := range x.watches {
		if _, still := granted[kind]; !still {
			w.stop()
			delete(x.watches, kind)
		}
	}
	for key := range x.applicationOf {
		if x.watches[key.kind] == nil {
			c.setApplication(key, "")
		}
	}
	for kind, resource := range granted {
		if x.watches[kind] == nil && kind.Group != batchv1.GroupName { // A Job runs in one member, even if its kind is granted.
			x.watches[kind] = c.watchCompanionKind(ctx, kind, resource)
		}
	}
}

func (c *Controller) watchCompanionKind(ctx context.Context, kind schema.GroupKind, resource schema.GroupVersionResource) *companionWatch {
	informer := metadatainformer.NewFilteredMetadataInformer(c.host.metadata, resource, metav1.NamespaceAll, 0, nil,
		func(options *metav1.ListOptions) { options.LabelSelector = v1.LabelApplication }).Informer()
	ctx, stop := context.WithCancel(ctx)
	w := &companionWatch{stop: stop, listed: informer.HasSynced}
	changed := func(name cache.ObjectName) {
		var application string
		if object, exists, _ := informer.GetStore().GetByKey(name.String()); exists {
			application = kinds.ApplicationOf(object.(metav1.Object))
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		if ctx.Err() == nil {
			c.setApplication(objectKey{name.Namespace, ref{kind, name.Name}}, application)
		}
	}
	go func() {
		_ = runInformer(ctx, informer, kind, changed, func(error) bool { return true }) // It logs the error, and keeps trying.
		c.mu.Lock()
		defer c.mu.Unlock()
		if w.answered = true; !c.companions.pending() {
			for namespace := range c.declarations {
				c.invalidateParts(namespace, func(string) bool { return true })
			}
		}
	}()
	return w
}

// setApplication records an object's application, which is empty for none. It needs c.mu.
func (c *Controller) setApplication(key objectKey, application string) {
	x := &c.companions
	before := x.applicationOf[key]
	if before == application {
		return
	}
	delete(x.applicationOf, key)
	if old := (types.NamespacedName{Namespace: key.namespace, Name: before}); x.byApplication[old].Delete(key.ref).Len() == 0 {
		delete(x.byApplication, old)
	}
	if application != "" {
		name := types.NamespacedName{Namespace: key.namespace, Name: application}
		if x.byApplication[name] == nil {
			x.byApplication[name] = sets.New[ref]()
		}
		x.byApplication[name].Insert(key.ref)
		x.applicationOf[key] = application
	}
	c.invalidateParts(key.namespace, func(name string) bool { return name == before || name == application })
}

func (c *Controller) invalidateParts(namespace string, ofApplication func(string) bool) {
	for _, d := range c.declarations[namespace] {
		if d.application != "" && ofApplication(d.application) {
			for _, m := range d.members {
				m.invalidate()
			}
		}
	}
}
