package upgrade_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/internal/kinds/reader"
	"shoal.dev/shoal/internal/podspec"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// passAnnotation is copied to the members like any annotation, and is no part of a revision.
const passAnnotation = "example.com/pass"

func workloads() []v1.Workload {
	GinkgoHelper()
	all, err := reader.ListWorkloads(ctx, fleet.Host.Client, client.InNamespace(namespace))
	Expect(err).NotTo(HaveOccurred())
	return all
}

// awaitSettled waits until every workload is Ready, and the members run its pods and placeholders and no others.
func awaitSettled() {
	GinkgoHelper()
	Eventually(func(g Gomega) {
		want, running := map[string]int32{}, map[string]int32{}
		for _, w := range workloads() {
			status := w.WorkloadStatus()
			g.Expect(status.ObservedGeneration).To(Equal(w.GetGeneration()), w.GetName())
			g.Expect(meta.IsStatusConditionTrue(status.Conditions, v1.ConditionReady)).To(BeTrue(), "%s: %v", w.GetName(), status.Conditions)
			g.Expect(status.CurrentRevision).To(Equal(status.UpdateRevision), w.GetName())
			for _, share := range status.Clusters {
				if pods := share.DesiredReplicas + share.Placeholders; pods > 0 {
					want[share.Name] += pods
				}
			}
		}
		for _, member := range fleet.Members {
			pods := &corev1.PodList{}
			g.Expect(member.Client.List(ctx, pods, client.InNamespace(namespace))).To(Succeed())
			for _, pod := range pods.Items {
				g.Expect(podspec.IsReady(&pod) && pod.DeletionTimestamp == nil).To(BeTrue(), "pod %s in %s", pod.Name, member.Name)
				running[member.Name]++
			}
		}
		g.Expect(running).To(Equal(want))
	}).Should(Succeed())
}

// awaitPass returns once the running controller has read every member and written every copy and dependency, and the
// members have acted on that. A controller at rest writes nothing, so each object gets a harmless edit to pass on.
func awaitPass(name string) {
	GinkgoHelper()
	// The controller reports on a member only after its first contact.
	for _, member := range fleet.Members {
		patch := fmt.Appendf(nil, `[{"op": "add", "path": "/spec/allowedNamespaces/-", "value": %q}]`, name)
		cluster := &v1.MemberCluster{ObjectMeta: metav1.ObjectMeta{Name: member.Name}}
		Expect(fleet.Host.Client.Patch(ctx, cluster, client.RawPatch(types.JSONPatchType, patch))).To(Succeed())
	}
	Expect(fleet.AwaitMembers(ctx)).To(Succeed())

	patch := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, passAnnotation, name)
	for _, object := range applied {
		Expect(fleet.Host.Client.Patch(ctx, object.DeepCopy(), client.RawPatch(types.MergePatchType, patch))).To(Succeed())
	}
	Eventually(func(g Gomega) {
		all := inMembers()
		for _, object := range applied {
			copies := all.copiesOf(object)
			g.Expect(copies).NotTo(BeEmpty(), "%s %s is in no member", object.GetKind(), object.GetName())
			for k, c := range copies {
				g.Expect(c.GetAnnotations()).To(HaveKeyWithValue(passAnnotation, name), "%v", k)
				if observed, found, _ := unstructured.NestedInt64(c.Object, "status", "observedGeneration"); found {
					g.Expect(observed).To(Equal(c.GetGeneration()), "%v", k)
				}
			}
		}
	}).Should(Succeed())
	awaitSettled()
}

// migrate moves one replica of the FleetDeployment moved, and waits for the end.
func migrate(from, to string) {
	GinkgoHelper()
	name := from + "-to-" + to
	manifest := fmt.Sprintf(`{apiVersion: shoal.dev/v1, kind: Migration, metadata: {name: %s},
  spec: {workload: {kind: FleetDeployment, name: moved}, replicas: 1, from: {cluster: %s}, to: {cluster: %s}}}`, name, from, to)
	Expect(fleet.Host.KubectlWithInput("---\n"+manifest, "create", "-n", namespace, "-f", "-")).Error().NotTo(HaveOccurred())
	Eventually(func() (*v1.Migration, error) {
		migration := &v1.Migration{}
		return migration, fleet.Host.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, migration)
	}).Should(And(HaveField("Status.Phase", v1.MigrationSucceeded), HaveField("Finalizers", BeEmpty())))
	awaitSettled()
}
