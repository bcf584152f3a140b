package join

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/ownership"
	"shoal.dev/shoal/internal/podspec"
	"shoal.dev/shoal/internal/render"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/status"
)

var onlyMarked = client.MatchingLabels{v1.LabelManaged: "true"}

// leftover is an object with Shoal's marks in a member that is being removed.
type leftover struct {
	*unstructured.Unstructured
	// idle is true of a copy of this host that has no pods, and of a dependency that only such copies need.
	idle bool
}

// leftoverFinder reads a member, with what the host knows.
type leftoverFinder struct {
	member    *memberClient
	hostID    string
	workloads []v1.Workload
}

// leaveOrDeleteIdle lists what stays in a member, after it has deleted what is idle if it was asked to.
func (h Host) leaveOrDeleteIdle(ctx context.Context, name string, member *memberClient, deleteIdle bool) error {
	f := leftoverFinder{member: member}
	var err error
	if f.hostID, err = h.id(ctx); err != nil {
		return err
	}
	if f.workloads, err = status.List(ctx, h.Client, metav1.NamespaceAll); err != nil {
		return err
	}
	leftovers, err := f.find(ctx)
	if err != nil {
		return member.wrapError(err)
	}
	for _, l := range leftovers {
		switch {
		case l.idle && deleteIdle:
			if err := l.delete(ctx, member); err != nil {
				return member.wrapError(err)
			}
			h.Printf("%s deleted from %s\n", key(l), name)
		case l.idle:
			h.Printf("%s stays in %s, although no pod there needs it\n", key(l), name)
		default:
			h.Printf("%s stays in %s\n", key(l), name)
		}
	}
	return nil
}

func (l leftover) delete(ctx context.Context, member client.Client) error {
	policy := metav1.DeletePropagationBackground
	if l.GetKind() == kinds.StatefulSet {
		policy = metav1.DeletePropagationOrphan // Its volume claims stay.
	}
	return client.IgnoreNotFound(member.Delete(ctx, l.Unstructured, client.PropagationPolicy(policy), client.Preconditions{UID: new(l.GetUID())}))
}

// find returns each namespace's dependencies before its copies, so that an interrupted deletion finds the rest again.
func (f leftoverFinder) find(ctx context.Context) (all []leftover, err error) {
	copies := map[string][]leftover{}
	for _, kind := range kinds.All {
		found, err := f.list(ctx, kind.NativeResource().GroupVersion().WithKind(kind.NativeName), metav1.NamespaceAll)
		if err != nil {
			return nil, err
		}
		for _, object := range found {
			if metav1.GetControllerOfNoCopy(object) == nil {
				copies[object.GetNamespace()] = append(copies[object.GetNamespace()], leftover{object, f.isIdleCopy(object)})
			}
		}
	}
	for _, namespace := range slices.Sorted(maps.Keys(copies)) {
		dependencies, err := f.dependenciesIn(ctx, namespace, copies[namespace])
		if err != nil {
			return nil, err
		}
		all = slices.Concat(all, dependencies, copies[namespace])
	}
	return all, nil
}

func (f leftoverFinder) isIdleCopy(object *unstructured.Unstructured) bool {
	wanted, _, _ := unstructured.NestedInt64(object.Object, "spec", "replicas")
	running, _, _ := unstructured.NestedInt64(object.Object, "status", "replicas")
	generation, _ := strconv.ParseInt(object.GetAnnotations()[v1.AnnotationHostGeneration], 10, 64)
	return wanted+running == 0 && slices.ContainsFunc(f.workloads, func(w v1.Workload) bool {
		return ownership.LineageOf(w).Owns(object.GetAnnotations()[v1.AnnotationHostUID], generation)
	})
}

// list returns nothing of a kind that the member does not have, or that Shoal may not read there.
func (f leftoverFinder) list(ctx context.Context, kind schema.GroupVersionKind, namespace string) (objects []*unstructured.Unstructured, err error) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(kind)
	if err := f.member.List(ctx, list, client.InNamespace(namespace), onlyMarked); err != nil && !apierrors.IsForbidden(err) && !meta.IsNoMatchError(err) {
		return nil, fmt.Errorf("listing each %s: %w", kind.Kind, err)
	}
	for i := range list.Items {
		objects = append(objects, &list.Items[i])
	}
	return objects, nil
}

func (f leftoverFinder) dependenciesIn(ctx context.Context, namespace string, copies []leftover) (dependencies []leftover, err error) {
	var objects []*unstructured.Unstructured
	for _, kind := range f.dependencyKinds(namespace) {
		found, err := f.list(ctx, kind, namespace)
		if err != nil {
			return nil, err
		}
		objects = append(objects, found...)
	}
	users, err := f.usersIn(ctx, namespace, copies)
	if err != nil {
		return nil, err
	}
	used := usedBy(users, objects)
	// A copy does not show what its workload has included, so any that stays may need those.
	anyCopyStays := slices.ContainsFunc(copies, func(c leftover) bool { return !c.idle })
	for _, object := range objects {
		if marks := object.GetAnnotations(); marks[v1.AnnotationHostCluster] == f.hostID {
			keep := used.Has(object.GetKind()+"/"+object.GetName()) || object.GetKind() == kinds.PersistentVolumeClaim ||
				marks[v1.AnnotationOrphan] == "true" || marks[v1.AnnotationIncluded] == "true" && anyCopyStays
			dependencies = append(dependencies, leftover{object, !keep})
		}
	}
	return dependencies, nil
}

// dependencyKinds returns the built-in kinds, and those that the namespace's workloads include.
func (f leftoverFinder) dependencyKinds(namespace string) (all []schema.GroupVersionKind) {
	add := func(apiVersion, name string) {
		kind := schema.FromAPIVersionAndKind(cmp.Or(apiVersion, kinds.APIVersions[name], "v1"), name)
		if !kinds.NeverCopied(kind.GroupKind()) && !slices.ContainsFunc(all, func(k schema.GroupVersionKind) bool { return k.GroupKind() == kind.GroupKind() }) {
			all = append(all, kind)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(kinds.APIVersions)) {
		add("", name)
	}
	for _, w := range f.workloads {
		for _, included := range w.WorkloadSpec().Dependencies.Include {
			if w.GetNamespace() == namespace {
				add(included.APIVersion, included.Kind)
			}
		}
	}
	return all
}

// usersIn describes the pods that run in a namespace, whoever made them, and those that the remaining copies would make.
func (f leftoverFinder) usersIn(ctx context.Context, namespace string, copies []leftover) (users []podspec.Pods, err error) {
	var pods corev1.PodList
	if err := f.member.List(ctx, &pods, client.InNamespace(namespace), client.MatchingFieldsSelector{Selector: unfinished}); err != nil {
		return nil, err
	}
	for i := range pods.Items {
		users = append(users, podspec.Pods{Labels: pods.Items[i].Labels, References: podspec.References(&pods.Items[i].Spec)})
	}
	for _, c := range copies {
		kind := kinds.OfNative(c.GetKind())
		native := kind.NewNative()
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(c.Object, native); err != nil {
			return nil, err
		}
		if !c.idle {
			users = append(users, podspec.PodsOf(native, kind.Template(native)))
		}
	}
	return users, nil
}

var unfinished = fields.ParseSelectorOrDie("status.phase!=Succeeded,status.phase!=Failed")

// usedBy returns KIND/NAME for each object that the pods refer to, for those accounts' pull secrets, and for the Services
// that select them.
func usedBy(users []podspec.Pods, objects []*unstructured.Unstructured) sets.Set[string] {
	used := sets.New[string]()
	for _, pods := range users {
		for _, r := range pods.References {
			used.Insert(r.Kind + "/" + r.Name)
		}
	}
	for _, object := range objects {
		name := object.GetKind() + "/" + object.GetName()
		selector, _, _ := unstructured.NestedStringMap(object.Object, "spec", "selector")
		if slices.ContainsFunc(users, func(pods podspec.Pods) bool { return podspec.NewServiceSelector(selector).Selects(pods.Labels) }) {
			used.Insert(name)
		}
		for _, secret := range render.AllPullSecrets(object) {
			if used.Has(name) {
				used.Insert(kinds.Secret + "/" + secret)
			}
		}
	}
	return used
}
