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
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/federation/internal/cluster/reflector"
	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// visit is one piece of work in an answering member.
type visit struct {
	*outpost
	view     cluster.View
	metadata metadata.Interface
}

func (o *outpost) visit(m cluster.View) (visit, error) {
	client, err := metadata.NewForConfigAndClient(m.Connection.Config, m.Connection.HTTP)
	return visit{o, m, client}, err
}

// mayWrite looks at the member as it is now, not as it was when the visit began.
func (v visit) mayWrite(namespace string) bool {
	m, _ := v.keeper.fleet.View(v.name)
	return m.Connection == v.view.Connection && !m.Cluster.Spec.Suspend && kinds.AllowsNamespace(m.Cluster, namespace) && !v.isHost()
}

// isHost is true of the member in which the originals lie.
func (v visit) isHost() bool { return v.view.ClusterID == v.keeper.host.id }

// shelf returns a bay's shelf on this visit's connection, and opens it if need be.
func (v visit) shelf(namespace string, kind schema.GroupKind, resource schema.GroupVersionResource) *shelf {
	k, connection := v.keeper, v.view.Connection
	k.mu.Lock()
	defer k.mu.Unlock()
	if connection.Context().Err() != nil {
		return &shelf{err: errNotListed}
	}
	if v.connection != connection {
		v.connection = connection
		for _, bays := range v.bays {
			for _, b := range bays {
				b.shelf = nil
				clear(b.idle)
			}
		}
	}
	b := v.bay(namespace, kind)
	if b.shelf != nil && b.resource == resource {
		return b.shelf
	}
	if b.shelf != nil {
		b.shelf.close()
	}
	b.resource = resource
	b.shelf = openShelf(connection.Context(), v.metadata.Resource(resource).Namespace(namespace), func(name string) {
		k.mu.Lock()
		defer k.mu.Unlock()
		if b.items[name] != nil {
			v.queue.Add(address{namespace, ref{kind, name}})
			return
		}
		v.chores.AddAfter(namespace, time.Second)
		if name == "" {
			for name := range b.items {
				v.queue.Add(address{namespace, ref{kind, name}})
			}
		}
	})
	return b.shelf
}

// look reads an object's state and resourceVersion from the member itself.
func (v visit) look(ctx context.Context, resource schema.GroupVersionResource, at address) (found state, version string, err error) {
	object, err := v.metadata.Resource(resource).Namespace(at.namespace).Get(ctx, at.name, metav1.GetOptions{})
	if err != nil {
		return state{}, "", client.IgnoreNotFound(err)
	}
	return stateOf(object), object.ResourceVersion, nil
}

func (v visit) delete(ctx context.Context, resource schema.GroupVersionResource, at address, uid types.UID, version string) error {
	return client.IgnoreNotFound(v.metadata.Resource(resource).Namespace(at.namespace).Delete(ctx, at.name, metav1.DeleteOptions{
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

func (v visit) patch(ctx context.Context, resource schema.GroupVersionResource, at address, patch metadataPatch) error {
	body, err := json.Marshal(map[string]metadataPatch{"metadata": patch})
	if err == nil {
		_, err = v.metadata.Resource(resource).Namespace(at.namespace).
			Patch(ctx, at.name, types.MergePatchType, body, metav1.PatchOptions{FieldManager: v1.FieldManager})
	}
	return client.IgnoreNotFound(err)
}

// unmark makes an object the member's own.
func (v visit) unmark(ctx context.Context, resource schema.GroupVersionResource, at address, version string) error {
	patch := metadataPatch{version, map[string]*string{v1.LabelManaged: nil}, map[string]*string{}}
	for _, key := range markAnnotations {
		patch.Annotations[key] = nil
	}
	return v.patch(ctx, resource, at, patch)
}

// spare has an object unmarked, not deleted, once no workload needs it. Later applies leave the annotation alone.
func (v visit) spare(ctx context.Context, resource schema.GroupVersionResource, at address, version string) error {
	return v.patch(ctx, resource, at, metadataPatch{ResourceVersion: version, Annotations: map[string]*string{v1.AnnotationOrphan: new("true")}})
}

// pagedList is a list that may have a next page.
type pagedList interface {
	runtime.Object
	GetContinue() string
}

// eachPage holds one page in memory at a time.
func eachPage[L pagedList](ctx context.Context, source reflector.Source[L], options metav1.ListOptions, take func(L)) error {
	options.Limit = 250
	for {
		page, err := source.List(ctx, options)
		if err != nil {
			return err
		}
		take(page)
		if options.Continue = page.GetContinue(); options.Continue == "" {
			return nil
		}
	}
}

// eachMarked visits the objects of a kind that this host has marked.
func (v visit) eachMarked(ctx context.Context, resource schema.GroupVersionResource, namespace string, take func(*metav1.PartialObjectMetadata)) error {
	marked := metav1.ListOptions{LabelSelector: v1.LabelManaged + "=true"}
	return eachPage(ctx, v.metadata.Resource(resource).Namespace(namespace), marked, func(page *metav1.PartialObjectMetadataList) {
		for i := range page.Items {
			if object := &page.Items[i]; stateOf(object).markedBy(v.keeper.host.id) {
				take(object)
			}
		}
	})
}

// namedByPods returns all that the selected pods name, until they have finished or are gone.
func (v visit) namedByPods(ctx context.Context, namespace, selector string) (sets.Set[ref], error) {
	named := sets.New[ref]()
	unfinished := metav1.ListOptions{LabelSelector: selector, FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"}
	return named, eachPage(ctx, v.view.Connection.Kube.CoreV1().Pods(namespace), unfinished, func(page *corev1.PodList) {
		for i := range page.Items {
			refFinder(func(r ref, _ bool) { named.Insert(r) }).pod(&page.Items[i].Spec)
		}
	})
}
