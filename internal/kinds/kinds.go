// Package kinds is the registry of the workload kinds, with one adapter for each. It also reads Shoal's objects
// wherever the scheduler, the controller and the commands must read them alike. It uses no client.
package kinds

import (
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// The native kinds, which are those of the workloads' copies.
const (
	Deployment  = "Deployment"
	ReplicaSet  = "ReplicaSet"
	StatefulSet = "StatefulSet"
)

// All holds every kind of workload.
var All = []*Kind{
	{Name: v1.KindFleetDeployment, NativeName: Deployment, Adapter: deployment{}, ReplacesPods: true,
		Aliases: []string{"fd", "fdeploy", "deployment", "deployments", "deploy"}},
	{Name: v1.KindFleetReplicaSet, NativeName: ReplicaSet, Adapter: replicaSet{},
		Aliases: []string{"frs", "replicaset", "replicasets", "rs"}},
	{Name: v1.KindFleetStatefulSet, NativeName: StatefulSet, Adapter: statefulSet{}, ReplacesPods: true, HasOrdinals: true,
		Aliases: []string{"fsts", "statefulset", "statefulsets", "sts"}},
}

// Kind is one kind of workload.
type Kind struct {
	Adapter
	// Name is the kind on the host, and NativeName that of its copies.
	Name, NativeName string
	// Aliases are the short names, and the native kind's names, which people type from habit.
	Aliases []string
	// ReplacesPods is false for a kind whose running pods never get a new template.
	ReplacesPods bool
	// HasOrdinals is true for a kind whose pods have identities.
	HasOrdinals bool
}

// Adapter does what differs between the kinds. Each method takes only objects of its own kind.
type Adapter interface {
	New() v1.Workload
	NewList() List
	NewNative() Native
	ShallowCopy(v1.Workload) v1.Workload
	// Strategy says how the workload replaces its pods.
	Strategy(v1.Workload) Strategy
	// ToNative returns the workload's copy without its metadata, its template and its Scale.
	ToNative(v1.Workload) Native
	// SetScale adds the kind's own fields of a Scale to the manifest of a native object.
	SetScale(manifest map[string]any, of Native, scale Scale)
	Template(Native) *corev1.PodTemplateSpec
	Selector(Native) *metav1.LabelSelector
	State(Native) State
}

// Native is a Deployment, a ReplicaSet or a StatefulSet.
type Native interface {
	metav1.Object
	runtime.Object
}

// List is a list of workloads of one kind.
type List interface {
	metav1.ListInterface
	runtime.Object
}

// Of returns a workload's kind.
func Of(w v1.Workload) *Kind { return must(Named(w.WorkloadKind())) }

// OfNative returns the kind whose copies are of this native kind. It is for names that came from the registry.
func OfNative(name string) *Kind { return must(ForNative(name)) }

// Named finds a kind by its name on the host, such as FleetDeployment.
func Named(name string) (*Kind, error) {
	return find(name, func(k *Kind) bool { return k.Name == name })
}

// ForNative finds a kind by the name of its native kind, such as Deployment.
func ForNative(name string) (*Kind, error) {
	return find(name, func(k *Kind) bool { return k.NativeName == name })
}

func find(name string, matches func(*Kind) bool) (*Kind, error) {
	if i := slices.IndexFunc(All, matches); i >= 0 {
		return All[i], nil
	}
	return nil, fmt.Errorf("%s is not a kind of workload", name)
}

// must panics, because a kind that is missing from the registry is a mistake in Shoal.
func must(kind *Kind, err error) *Kind {
	if err != nil {
		panic(err)
	}
	return kind
}

// Resource is the kind's resource on the host.
func (k *Kind) Resource() schema.GroupVersionResource {
	return v1.GroupVersion.WithResource(strings.ToLower(k.Name) + "s")
}

// NativeResource is the resource of its copies.
func (k *Kind) NativeResource() schema.GroupVersionResource {
	return appsv1.SchemeGroupVersion.WithResource(strings.ToLower(k.NativeName) + "s")
}

func nativeType(kind string) metav1.TypeMeta {
	return metav1.TypeMeta{APIVersion: appsv1.SchemeGroupVersion.String(), Kind: kind}
}
