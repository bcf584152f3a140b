package dependency

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	coreinformers "k8s.io/client-go/informers/core/v1"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/podspec"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// watchServices returns once the host's Services have been listed. Their selectors decide what each workload needs.
func (c *Controller) watchServices() error {
	informer := coreinformers.NewServiceInformer(c.host.kube, metav1.NamespaceAll, 0, nil)
	return runInformer(c.host.ctx, informer, serviceKind, func(name cache.ObjectName) {
		var labels map[string]string
		if service, exists, _ := informer.GetStore().GetByKey(name.String()); exists {
			labels = service.(*corev1.Service).Spec.Selector
		}
		c.selectorChanged(name.AsNamespacedName(), podspec.NewServiceSelector(labels))
		c.sourceChanged(objectKey{name.Namespace, ref{serviceKind, name.Name}})
	}, apierrors.IsForbidden)
}

// watchDefaultAccounts returns once the host's default ServiceAccounts have been listed.
func (c *Controller) watchDefaultAccounts() error {
	informer := coreinformers.NewFilteredServiceAccountInformer(c.host.kube, metav1.NamespaceAll, 0, nil,
		func(options *metav1.ListOptions) { options.FieldSelector = "metadata.name=" + defaultAccount })
	return runInformer(c.host.ctx, informer, accountKind, func(name cache.ObjectName) {
		var pullSecrets []corev1.LocalObjectReference
		if account, exists, _ := informer.GetStore().GetByKey(name.String()); exists {
			pullSecrets = account.(*corev1.ServiceAccount).ImagePullSecrets
		}
		c.defaultAccountChanged(name.Namespace, pullSecrets)
	}, apierrors.IsForbidden)
}

// watchSources starts a metadata informer on the host when a kind is first needed.
func (c *Controller) watchSources(kind schema.GroupKind, resource schema.GroupVersionResource) {
	if _, already := c.host.watched.LoadOrStore(resource, true); already || kind == serviceKind {
		return
	}
	informer := metadatainformer.NewFilteredMetadataInformer(c.host.metadata, resource, metav1.NamespaceAll, 0, nil, nil).Informer()
	changed := func(name cache.ObjectName) { c.sourceChanged(objectKey{name.Namespace, ref{kind, name.Name}}) }
	go func() {
		if runInformer(c.host.ctx, informer, kind, changed, func(error) bool { return false }) != nil {
			return
		}
		// No event tells of an object that was read, and then deleted before the first list.
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, w := range c.workers {
			for namespace := range w.index {
				w.enqueueKind(namespace, kind)
			}
		}
	}()
}

// runInformer starts an informer. It returns once changed has seen the first list, or a list has failed fatally.
func runInformer(ctx context.Context, informer cache.SharedInformer, kind schema.GroupKind, changed func(cache.ObjectName), fatal func(error) bool) error {
	waiting, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var lastLogged string
	onError := func(ctx context.Context, _ *cache.Reflector, err error) {
		if fatal(err) {
			fail(err)
		}
		if _, answered := statusOf(err); answered && !apierrors.IsResourceExpired(err) && err.Error() != lastLogged {
			lastLogged = err.Error()
			klog.FromContext(ctx).Error(err, "Cannot watch dependencies on the host", "kind", kind.String())
		}
	}
	onEvent := func(object any) {
		if name, err := cache.DeletionHandlingObjectToName(object); err == nil {
			changed(name)
		}
	}
	onUpdate := func(before, after any) {
		if before.(metav1.Object).GetResourceVersion() != after.(metav1.Object).GetResourceVersion() {
			onEvent(after)
		}
	}

	// These calls fail only on an informer that has been started.
	utilruntime.Must(informer.SetTransform(stripUnusedFields))
	utilruntime.Must(informer.SetWatchErrorHandlerWithContext(onError))
	handler, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{AddFunc: onEvent, UpdateFunc: onUpdate, DeleteFunc: onEvent})
	utilruntime.Must(err)

	go informer.RunWithContext(ctx)
	select {
	case <-handler.HasSyncedChecker().Done():
		return nil
	case <-waiting.Done():
		return context.Cause(waiting)
	}
}

// stripUnusedFields keeps the informers small. It also drops annotations, in which kubectl repeats a Secret's values.
func stripUnusedFields(object any) (any, error) {
	m := object.(metav1.Object)
	name := metav1.ObjectMeta{Namespace: m.GetNamespace(), Name: m.GetName(), ResourceVersion: m.GetResourceVersion()}
	if application := kinds.ApplicationOf(m); application != "" {
		name.Labels = map[string]string{v1.LabelApplication: application}
	}
	switch object := object.(type) {
	case *corev1.Service:
		return &corev1.Service{ObjectMeta: name, Spec: corev1.ServiceSpec{Selector: object.Spec.Selector}}, nil
	case *corev1.ServiceAccount:
		return &corev1.ServiceAccount{ObjectMeta: name, ImagePullSecrets: object.ImagePullSecrets}, nil
	}
	return &metav1.PartialObjectMetadata{ObjectMeta: name}, nil
}

// sourceChanged enqueues an object in every member that needs it.
func (c *Controller) sourceChanged(key objectKey) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, w := range c.workers {
		if w.entry(key) != nil {
			w.objects.queue.Add(key)
		}
	}
}

// selectorChanged invalidates the needs of the workloads that a Service has begun or ceased to select.
func (c *Controller) selectorChanged(service types.NamespacedName, now podspec.ServiceSelector) {
	c.mu.Lock()
	defer c.mu.Unlock()
	old := c.services.set(service, now)
	if maps.Equal(old, now) {
		return
	}
	for _, d := range c.declarations[service.Namespace] {
		for _, m := range d.members {
			if slices.ContainsFunc(m.revisions, func(rev revision) bool { return old.Selects(rev.labels) != now.Selects(rev.labels) }) {
				m.invalidate()
			}
		}
	}
}
