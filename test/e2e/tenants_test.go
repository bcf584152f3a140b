package e2e_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework"
)

// createNeighbour creates a workload in another namespace than the spec's.
func createNeighbour(w v1.Workload) {
	GinkgoHelper()
	w.SetNamespace(metav1.NamespaceDefault)
	create(w)
	DeferCleanup(func() {
		Expect(fleet.Host.Kubectl("delete", w.WorkloadKind(), w.GetName(), "-n", w.GetNamespace(), "--timeout=1m")).Error().NotTo(HaveOccurred())
	})
}

// hangCreationsIn has a member's webhook hang for the objects of the probe's resource.
func hangCreationsIn(member, group, resource string, timeoutSeconds int32, probe client.Object) (held func() int64, release func()) {
	GinkgoHelper()
	createIn(member)
	return hangIn(fleet.Member(member), group, resource, timeoutSeconds, func() error {
		return fleet.Member(member).Client.Create(ctx, probe.DeepCopyObject().(client.Object), client.DryRunAll)
	}, admissionv1.Create)
}

var _ = Describe("A tenant", func() {
	It("whose writes hang in a member delays no other there", func() {
		held, release := hangCreationsIn("c", appsv1.GroupName, "deployments", 30, plainDeployment("probe", 0))
		for i := range 64 {
			w := framework.Deployment(namespace, fmt.Sprint("w", i), 1)
			w.Spec.Placement.Clusters = framework.On("c")
			create(w)
		}
		Eventually(held).Should(BeEquivalentTo(16))

		neighbour := framework.Deployment("", "neighbour", 3)
		createNeighbour(neighbour)
		Eventually(statusOf(neighbour)).Should(haveCondition(v1.ConditionReady, true))
		Expect(held()).To(BeEquivalentTo(16), "no write that hangs has ended meanwhile")
		Expect(fleet.Host.Client.DeleteAllOf(ctx, &v1.FleetDeployment{}, client.InNamespace(namespace))).To(Succeed())
		release()
	})

	It("is Reconciling, and told the webhook's name, until the webhook answers", func() {
		_, release := hangCreationsIn("c", appsv1.GroupName, "deployments", 1, plainDeployment("probe", 0))
		web := framework.Deployment(namespace, "web", 3)
		create(web)
		Eventually(statusOf(web)).Should(And(haveCondition(v1.ConditionReconciling, true, "c: a write failed", framework.WebhookName),
			haveCondition(v1.ConditionStalled, false)))
		release()
		settle(web, "1/1/1")
	})

	It("whose dependency cannot be written reserves no room, and is not Stalled", func() {
		settings := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "settings"}}
		hangCreationsIn("b", corev1.GroupName, "configmaps", 1, settings)
		web := framework.Deployment(namespace, "web", 1_000_000)
		web.Spec.Placement.Clusters = framework.On("b")
		web.Spec.Template.Spec.Volumes = []corev1.Volume{{Name: "settings", VolumeSource: corev1.VolumeSource{
			ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "settings"}}}}}
		create(settings, web)
		DeferCleanup(func() { kubectl("delete", "fleetdeployment/web", "--timeout=1m") }) // This comes before the webhook's end.
		Eventually(statusOf(web)).Should(And(haveCondition(v1.ConditionReconciling, true, "ConfigMap settings", framework.WebhookName),
			haveCondition(v1.ConditionStalled, false)))

		neighbour := framework.Deployment("", "neighbour", 6)
		neighbour.Spec.Placement.Clusters = framework.On("a", "b")
		createNeighbour(neighbour)
		Eventually(statusOf(neighbour)).Should(And(haveCondition(v1.ConditionReady, true),
			HaveField("Clusters", ContainElement(And(HaveField("Name", "b"), HaveField("ReadyReplicas", BeEquivalentTo(3)))))))
	})

	It("whose status updates hang on the host still scales and fails over", func() {
		web := framework.Deployment(namespace, "web", 3)
		web.Spec.Placement.FailoverAfter = duration(0)
		create(web)
		settle(web, "1/1/1")
		held, release := hangIn(fleet.Host, v1.GroupVersion.Group, "fleetdeployments/status", 30, func() error {
			return fleet.Host.Client.Status().Patch(ctx, web.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(`{"status":{"replicas":9}}`)), client.DryRunAll)
		}, admissionv1.Update)

		scale(web, 6)
		Eventually(held).Should(BeEquivalentTo(1))
		fleet.Member("c").Link.Refuse()
		Eventually(layout("web")).Should(Equal("3/3/2"))
		Expect(held()).To(BeEquivalentTo(1), "the first update still hangs")
		release()
		Eventually(statusOf(web)).Should(haveShare("c", v1.ReasonLost))
	})

	It("who tolerates every taint is moved by drain --force, unless there is data", func() {
		web, db := framework.Deployment(namespace, "web", 3), framework.StatefulSet(namespace, "db", 3)
		web.Spec.Placement.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
		db.Spec.Placement.Tolerations = web.Spec.Placement.Tolerations
		create(web, db)
		settle(web, "1/1/1")
		settle(db, "1/1/1")
		DeferCleanup(func() { Expect(fleet.Shoal(ctx, "undrain", "a")).To(ContainSubstring("undrained")) })

		Expect(fleet.Shoal(ctx, "drain", "a")).To(ContainSubstring("--force"))
		Expect(fleet.Shoal(ctx, "drain", "a", "--force", "--dry-run")).To(MatchRegexp(`web: 1 replica would move`))
		Expect(layout("web")()).To(Equal("1/1/1"))
		Expect(fleet.Shoal(ctx, "drain", "a", "--force")).To(HaveSuffix("member/a drained, except for " + namespace + "/db\n"))
		Expect(layout("web")()).To(HavePrefix("0/"))
		Expect(layout("db")()).To(Equal("1/1/1"))
	})

	It("cannot control a terminal through a member's message", func() {
		const escapes = "\x1b]0;title\a\x1b[2J\u009b31mno"
		denyIn("a", appsv1.GroupName, "deployments", "denied "+escapes, plainDeployment("web", 0))
		web := framework.Deployment(namespace, "web", 3)
		create(web)
		Eventually(statusOf(web)).Should(haveCondition(v1.ConditionStalled, true, escapes))
		for _, command := range [][]string{{"status"}, {"status", "web"}, {"status", "-o", "json"}, {"status", "-o", "yaml"},
			{"rollout", "status", "web"}, {"plan"}, {"plan", "-o", "json"}, {"rollout", "pause", "web", "-o", "yaml"}} {
			out, _ := fleet.Command(ctx, append(command, "-n", namespace)...).CombinedOutput()
			Expect(string(out)).To(And(ContainSubstring("denied"), Not(MatchRegexp("[\x1b\a\u009b]"))), "%v", command)
		}
	})
})
