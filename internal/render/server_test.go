package render

import (
	"context"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
	"shoal.dev/shoal/test/framework/sandbox"
)

func TestOnAServer(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Manifests")
}

var _ = Describe("A manifest in a member", Ordered, ContinueOnFailure, func() {
	var cluster *sandbox.Cluster

	BeforeAll(func(ctx context.Context) {
		fleet, err := sandbox.Start(ctx, sandbox.Options{Members: []sandbox.ClusterOptions{{Name: "east", APIOnly: true}}, Progress: GinkgoWriter})
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(fleet.Stop)
		cluster = fleet.Member("east")
	})

	apply := func(ctx context.Context, m Manifest) error {
		data, err := m.JSON()
		Expect(err).NotTo(HaveOccurred())
		obj := m.Object().DeepCopy()
		DeferCleanup(func(ctx context.Context) error { return client.IgnoreNotFound(cluster.Client.Delete(ctx, obj)) })
		return cluster.Client.Patch(ctx, obj, client.RawPatch(types.ApplyPatchType, data), client.FieldOwner(v1.FieldManager), client.ForceOwnership)
	}
	live := func(ctx context.Context, m Manifest) *unstructured.Unstructured {
		obj := m.Object().DeepCopy()
		Expect(cluster.Client.Get(ctx, client.ObjectKeyFromObject(obj), obj)).To(Succeed())
		return obj
	}
	covered := func(ctx context.Context, m Manifest) bool {
		for _, entry := range live(ctx, m).GetManagedFields() {
			if entry.Manager == v1.FieldManager {
				return Covers(entry.FieldsV1.GetRawBytes(), m)
			}
		}
		return false
	}
	copyOf := func(w v1.Workload) Manifest {
		return baseOf(GinkgoTB(), w).Copy(scheduler.Step{Replicas: 2}, marks)
	}
	patch := func(operation string) []string {
		return []string{"patch", "deploy/web", "--type=json", "-p", "[" + operation + "]"}
	}
	const containers = "/spec/template/spec/containers"

	DescribeTable("is covered until one of its fields is changed", func(ctx context.Context, command []string, want bool) {
		w := deployment(pod(`nodeSelector: {a: b}, volumes: [{name: a, emptyDir: {}}], containers: [{name: web, image: "web:1", args: [a, b],
  env: [{name: A, value: a}, {name: B, value: ""}], resources: {limits: {cpu: 0.5}},
  ports: [{containerPort: 53}, {containerPort: 53, protocol: UDP}]}]`))
		w.Labels = map[string]string{"team": "a", "blank": ""}
		m := copyOf(w)
		Expect(apply(ctx, m)).To(Succeed())
		Expect(covered(ctx, m)).To(BeTrue())
		_, err := cluster.Kubectl(command...)
		Expect(err).NotTo(HaveOccurred())
		Expect(covered(ctx, m)).To(Equal(want))
		Expect(apply(ctx, m)).To(Succeed())
		Expect(covered(ctx, m)).To(BeTrue())
	},
		Entry("a sidecar", patch(`{"op": "add", "path": "`+containers+`/0", "value": {"name": "proxy", "image": "proxy"}}`), true),
		Entry("an annotation", []string{"annotate", "deploy/web", "a=b"}, true),
		Entry("a restart", []string{"rollout", "restart", "deploy/web"}, true),
		Entry("another variable", []string{"set", "env", "deploy/web", "C=c"}, true),
		Entry("scale", []string{"scale", "deploy/web", "--replicas=5"}, false),
		Entry("set image", []string{"set", "image", "deploy/web", "web=web:2"}, false),
		Entry("a variable removed", []string{"set", "env", "deploy/web", "B-"}, false),
		Entry("a label removed", []string{"label", "deploy/web", "team-"}, false),
		Entry("a blank label removed", []string{"label", "deploy/web", "blank-"}, false),
		Entry("the only limit removed", patch(`{"op": "remove", "path": "`+containers+`/0/resources/limits/cpu"}`), false),
		Entry("an argument removed", patch(`{"op": "remove", "path": "`+containers+`/0/args/1"}`), false),
		Entry("the port with a defaulted key removed", patch(`{"op": "remove", "path": "`+containers+`/0/ports/0"}`), false),
		Entry("an atomic map added to", patch(`{"op": "add", "path": "/spec/template/spec/nodeSelector/c", "value": "d"}`), false),
	)

	DescribeTable("changes strategy, and back", func(ctx context.Context, rolling, other v1.Workload) {
		for _, w := range []v1.Workload{rolling, other, rolling} {
			Expect(apply(ctx, copyOf(w))).To(Succeed())
			Expect(covered(ctx, copyOf(w))).To(BeTrue())
		}
	},
		Entry("from the default to Recreate", deployment(``), deployment(`strategy: {type: Recreate}`)),
		Entry("from the default to OnDelete", statefulSet(claims), statefulSet(claims+`, updateStrategy: {type: OnDelete}`)),
	)

	It("lands only on the version that it requires", func(ctx context.Context) {
		m := copyOf(deployment(``))
		Expect(apply(ctx, m)).To(Succeed())
		seen, next := live(ctx, m), copyOf(deployment(`minReadySeconds: 1`))
		next.Require(seen.GetUID(), seen.GetResourceVersion())
		Expect(apply(ctx, next)).To(Succeed())
		Expect(covered(ctx, next)).To(BeTrue())
		m.Require(seen.GetUID(), seen.GetResourceVersion())
		Expect(apply(ctx, m)).To(MatchError(apierrors.IsConflict, "IsConflict"))
	})

	It("makes placeholders that the restricted Pod Security level admits", func(ctx context.Context) {
		for _, obj := range []client.Object{
			&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "strict", Labels: map[string]string{"pod-security.kubernetes.io/enforce": "restricted"}}},
			&corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default", Namespace: "strict"}},
			&schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: v1.StandbyPriorityClass}, Value: -1},
		} {
			Expect(cluster.Client.Create(ctx, obj)).To(Succeed())
		}
		w := deployment(pod(`containers: [{name: a, image: a, resources: {limits: {cpu: 1, a.example/gpu: 1}}}, {name: b, image: b, resources: {requests: {cpu: 2}}}]`))
		Expect(apply(ctx, Placeholders(w, baseOf(GinkgoTB(), w), 1))).To(Succeed())
		create := func(spec corev1.PodSpec) error {
			return cluster.Client.Create(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "a", Namespace: "strict"}, Spec: spec}, client.DryRunAll)
		}
		Eventually(create, "1m").WithArguments(placeholderPod(&w.Spec.Template, nil)).Should(Succeed())
		Expect(create(w.Spec.Template.Spec)).To(MatchError(ContainSubstring("violates PodSecurity")))
	})
})

const claims = `volumeClaimTemplates: [{metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]`
