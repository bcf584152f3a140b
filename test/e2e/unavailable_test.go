package e2e_test

import (
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework"
	"shoal.dev/shoal/test/framework/sandbox"
)

var _ = Describe("Replicas that cannot run", func() {
	It("tries one replica in b when none starts in a, and then moves them all", func() {
		web := framework.Deployment(namespace, "web", 3)
		web.Spec.Placement = v1.Placement{UnavailableAfter: duration(2 * time.Second), Clusters: []v1.ClusterEntry{{Name: "a"}, {Name: "b", Tier: 1}}}
		patch := `{"spec":{"template":{"spec":{"containers":[{"name":"` + web.Spec.Template.Spec.Containers[0].Name + `","image":"` + sandbox.BrokenImage + `"}]}}}}`
		web.Spec.Overrides = []v1.Override{{Clusters: []string{"a"}, Merge: &runtime.RawExtension{Raw: []byte(patch)}}}
		create(web)
		Eventually(layout("web")).Should(Equal("0/1/0"))
		settle(web, "0/3/0")
		Expect(statusOf(web)()).To(haveShare("a", v1.ReasonUnavailable, "ImagePullBackOff"))
		Eventually(eventsOf(web)).Should(ContainElement(ContainSubstring("ReplicasUnavailable")))
	})

	It("stalls on a probe that fails everywhere, quotes the kubelet's event, and writes nothing after a restart", func() {
		web := framework.Deployment(namespace, "web", 2)
		web.Spec.Template.Spec.Containers[0].Image = sandbox.GatedImage
		web.Spec.Placement = v1.Placement{UnavailableAfter: duration(time.Second), Clusters: framework.On("a", "b")}
		create(web)
		Eventually(statusOf(web)).Should(haveCondition(v1.ConditionStalled, true, v1.StalledUnavailable, "fails its readiness probe"))
		for _, pod := range podsOf("web") {
			createIn(pod.Member, &corev1.Event{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: pod.Name},
				Type: corev1.EventTypeWarning, Reason: "Unhealthy",
				Message: "Readiness probe failed: no database in " + pod.Member, LastTimestamp: metav1.Now(),
				InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: namespace, Name: pod.Name, UID: pod.UID}})
		}
		Eventually(statusOf(web)).Should(And(haveCondition(v1.ConditionStalled, true, "no database in a", "no database in b"),
			haveShare("a", v1.ReasonWeight, "no database in a"), haveShare("b", v1.ReasonWeight, "no database in b")))
		Expect(podsOf("web")).To(HaveLen(2))

		writes := writesSince(fleet.Host, fleet.Member("a"), fleet.Member("b"))
		restartController()
		Consistently(writes).ShouldNot(ContainElement(ContainSubstring("web")))
	})

	It("halts a rollout when a member that it has updated loses its readiness", func() {
		web := framework.Deployment(namespace, "web", 3)
		create(web)
		settle(web, "1/1/1")
		setImage(web, sandbox.GatedImage)
		openGates("a", 1)
		Eventually(statusOf(web)).Should(haveCondition(v1.ConditionRollingUpdate, true, "updating b"))
		for _, pod := range podsOf("web") {
			if pod.Member == "a" && pod.DeletionTimestamp == nil {
				Expect(fleet.Member("a").SetPodReady(ctx, namespace, pod.Name, false)).To(Succeed())
			}
		}
		Eventually(statusOf(web)).Should(haveCondition(v1.ConditionStalled, true, v1.StalledRolloutHalted, "a lost availability after its update"))
		openGates("b", 1)
		Consistently(copyIn("c", "web")).Should(HaveField("Spec.Template.Spec.Containers", HaveEach(HaveField("Image", framework.Image))))
	})
})
