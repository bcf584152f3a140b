package upgrade_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework/sandbox"
)

var (
	podKind      = corev1.SchemeGroupVersion.WithKind("Pod")
	revisionKind = appsv1.SchemeGroupVersion.WithKind("ControllerRevision")
	// derivedKinds are those that workloads give rise to in a member.
	derivedKinds = []schema.GroupVersionKind{
		corev1.SchemeGroupVersion.WithKind("PersistentVolumeClaim"), appsv1.SchemeGroupVersion.WithKind("Deployment"),
		appsv1.SchemeGroupVersion.WithKind("ReplicaSet"), appsv1.SchemeGroupVersion.WithKind("StatefulSet"),
	}
)

type key struct{ Cluster, Kind, Name string }

// objects are read without a Go type, which would hide the fields that the present code does not know.
type objects map[key]*unstructured.Unstructured

func list(clusters []*sandbox.Cluster, kinds ...schema.GroupVersionKind) objects {
	GinkgoHelper()
	found := objects{}
	for _, cluster := range clusters {
		for _, kind := range kinds {
			all := &unstructured.UnstructuredList{}
			all.SetGroupVersionKind(kind)
			Expect(cluster.Client.List(ctx, all, client.InNamespace(namespace))).To(Succeed())
			for _, object := range all.Items {
				found[key{cluster.Name, kind.Kind, object.GetName()}] = &object
			}
		}
	}
	return found
}

func onHost(kinds ...schema.GroupVersionKind) objects {
	GinkgoHelper()
	return list([]*sandbox.Cluster{fleet.Host}, kinds...)
}

// shoalKinds returns the kinds of shoal.dev/v1 that the host serves.
func shoalKinds() (kinds []schema.GroupVersionKind) {
	GinkgoHelper()
	served, err := fleet.Host.Clientset.Discovery().ServerResourcesForGroupVersion(v1.GroupVersion.String())
	Expect(err).NotTo(HaveOccurred())
	for _, resource := range served.APIResources {
		if !strings.Contains(resource.Name, "/") {
			kinds = append(kinds, v1.GroupVersion.WithKind(resource.Kind))
		}
	}
	return kinds
}

// inMembers returns what the applied objects have led to in the members, except pods.
func inMembers() objects {
	GinkgoHelper()
	kinds := slices.Clone(derivedKinds)
	for _, object := range applied {
		if kind := object.GroupVersionKind(); kind.Group != v1.GroupVersion.Group && !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	return list(fleet.Members, kinds...)
}

// copiesOf returns a host object's copies.
func (o objects) copiesOf(original *unstructured.Unstructured) objects {
	copies := maps.Clone(o)
	maps.DeleteFunc(copies, func(k key, _ *unstructured.Unstructured) bool {
		return k.Kind != strings.TrimPrefix(original.GetKind(), "Fleet") || k.Name != original.GetName()
	})
	return copies
}

// uids leaves out what is being deleted.
func (o objects) uids() map[key]types.UID {
	uids := map[key]types.UID{}
	for k, object := range o {
		if object.GetDeletionTimestamp() == nil {
			uids[k] = object.GetUID()
		}
	}
	return uids
}

// changesIn describes each value under the path that later lacks or has changed. Added fields are no change.
func (o objects) changesIn(later objects, kind string, path ...string) (changes []string) {
	GinkgoHelper()
	compared := 0
	for k, object := range o {
		if was, found, _ := unstructured.NestedFieldNoCopy(object.Object, path...); found && (kind == "" || kind == k.Kind) {
			Expect(later).To(HaveKey(k))
			now, _, _ := unstructured.NestedFieldNoCopy(later[k].Object, path...)
			changes = append(changes, changed(fmt.Sprint(k, " ", strings.Join(path, ".")), was, now)...)
			compared++
		}
	}
	Expect(compared).NotTo(BeZero(), "no %s object has %v", kind, path)
	return changes
}

func changed(path string, was, now any) (changes []string) {
	switch was := was.(type) {
	case map[string]any:
		fields, _ := now.(map[string]any)
		for name, value := range was {
			changes = append(changes, changed(path+"."+name, value, fields[name])...)
		}
		return changes
	case []any:
		if items, _ := now.([]any); len(items) == len(was) {
			for i := range was {
				changes = append(changes, changed(fmt.Sprintf("%s[%d]", path, i), was[i], items[i])...)
			}
			return changes
		}
	default:
		if was == now {
			return nil
		}
	}
	return []string{fmt.Sprintf("%s was %v, and is %v", path, was, now)}
}
