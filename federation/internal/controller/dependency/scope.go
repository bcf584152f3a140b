package dependency

import (
	"context"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/ownership"
	"shoal.dev/shoal/internal/podspec"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// scope is a reachable member, for the length of one reconcile. Its methods are the requests to that member.
type scope struct {
	*clusterWorker
	view     cluster.View
	metadata metadata.Interface
}

func (w *clusterWorker) newScope(m cluster.View) (scope, error) {
	client, err := metadata.NewForConfigAndClient(m.Connection.Config, m.Connection.HTTP)
	return scope{w, m, client}, err
}

// mayWrite looks at the member as it is now, not as it was when the reconcile began.
func (s scope) mayWrite(namespace string) bool {
	m, _ := s.controller.fleet.View(s.member)
	return m.Connection == s.view.Connection && !m.Cluster.Spec.Suspend && kinds.AllowsNamespace(m.Cluster, namespace) && !s.isHost()
}

// isHost is true of the member that holds the originals.
func (s scope) isHost() bool { return s.view.ClusterID == s.controller.host.id }

// cacheFor returns the cache of a kind in a namespace, and has it follow this connection.
func (s scope) cacheFor(namespace string, kind schema.GroupKind, resource schema.GroupVersionResource) *metadataCache {
	s.controller.mu.Lock()
	defer s.controller.mu.Unlock()
	connection := s.view.Connection
	if connection.Context().Err() != nil {
		return newMetadataCache(nil)
	}
	index := s.indexFor(namespace, kind)
	if index.cache == nil || index.resource != resource {
		index.stopCache()
		index.resource, index.cache = resource, newMetadataCache(func(name string) { s.cacheChanged(index, objectKey{namespace, ref{kind, name}}) })
	} else if index.cache.connection != connection {
		clear(index.unneededSince)
	}
	index.cache.follow(connection, s.metadata.Resource(resource).Namespace(namespace))
	return index.cache
}

func (w *clusterWorker) cacheChanged(index *kindIndex, key objectKey) {
	w.controller.mu.Lock()
	defer w.controller.mu.Unlock()
	if index.entries[key.name] != nil {
		w.objects.queue.Add(key)
		return
	}
	w.garbage.queue.AddAfter(key.namespace, time.Second)
	if key.name == anyObject {
		w.enqueueKind(key.namespace, key.kind)
	}
}

// getLive reads an object's state and resourceVersion from the member, not from the cache.
func (s scope) getLive(ctx context.Context, resource schema.GroupVersionResource, key objectKey) (found objectState, version string, err error) {
	object, err := s.metadata.Resource(resource).Namespace(key.namespace).Get(ctx, key.name, metav1.GetOptions{})
	if err != nil {
		return objectState{}, "", client.IgnoreNotFound(err)
	}
	return stateOf(object), object.ResourceVersion, nil
}

func (s scope) delete(ctx context.Context, resource schema.GroupVersionResource, key objectKey, uid types.UID, version string) error {
	return client.IgnoreNotFound(s.metadata.Resource(resource).Namespace(key.namespace).Delete(ctx, key.name, metav1.DeleteOptions{
		Preconditions:     &metav1.Preconditions{UID: &uid, ResourceVersion: &version},
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	}))
}

// metadataPatch is a merge patch, in which nil removes a key.
type metadataPatch struct {
	ResourceVersion string             `json:"resourceVersion"`
	Labels          map[string]*string `json:"labels,omitempty"`
	Annotations     map[string]*string `json:"annotations"`
}

func (s scope) patch(ctx context.Context, resource schema.GroupVersionResource, key objectKey, patch metadataPatch) error {
	body, err := json.Marshal(map[string]metadataPatch{"metadata": patch})
	if err == nil {
		_, err = s.metadata.Resource(resource).Namespace(key.namespace).
			Patch(ctx, key.name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: v1.FieldManager})
	}
	return client.IgnoreNotFound(err)
}

// unmark makes an object the member's own.
func (s scope) unmark(ctx context.Context, resource schema.GroupVersionResource, key objectKey, version string) error {
	patch := metadataPatch{version, map[string]*string{v1.LabelManaged: nil}, map[string]*string{v1.AnnotationOrphan: nil}}
	for _, annotation := range ownership.DependencyAnnotations {
		patch.Annotations[annotation] = nil
	}
	return s.patch(ctx, resource, key, patch)
}

// markOrphaned makes the garbage collector unmark the object instead of deleting it. Later applies keep the annotation.
func (s scope) markOrphaned(ctx context.Context, resource schema.GroupVersionResource, key objectKey, version string) error {
	return s.patch(ctx, resource, key, metadataPatch{ResourceVersion: version, Annotations: map[string]*string{v1.AnnotationOrphan: new("true")}})
}

var onlyMarked = metav1.ListOptions{LabelSelector: v1.LabelManaged + "=true"}

// eachItem lists in small pages and buffers none, because a namespace may hold very many pods.
func eachItem[T, L runtime.Object](ctx context.Context, list func(context.Context, metav1.ListOptions) (L, error), options metav1.ListOptions, visit func(T)) error {
	pages := pager.ListPager{PageSize: 250, PageFn: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return list(ctx, options)
	}}
	return pages.EachListItem(ctx, options, func(item runtime.Object) error {
		visit(item.(T))
		return nil
	})
}

// eachMarked visits the objects of a resource that this host has marked.
func (s scope) eachMarked(ctx context.Context, resource schema.GroupVersionResource, namespace string, visit func(*metav1.PartialObjectMetadata)) error {
	return eachItem(ctx, s.metadata.Resource(resource).Namespace(namespace).List, onlyMarked, func(object *metav1.PartialObjectMetadata) {
		if stateOf(object).markedBy(s.controller.host.id) {
			visit(object)
		}
	})
}

// podReferences returns everything that the selected pods refer to. Pods that have finished do not count.
func (s scope) podReferences(ctx context.Context, namespace, selector string) (sets.Set[ref], error) {
	refs := sets.New[ref]()
	unfinished := metav1.ListOptions{LabelSelector: selector, FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"}
	return refs, eachItem(ctx, s.view.Connection.Kube.CoreV1().Pods(namespace).List, unfinished, func(pod *corev1.Pod) {
		for _, r := range podspec.References(&pod.Spec) {
			refs.Insert(ref{r.GroupKind, r.Name})
		}
	})
}
