package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework"
)

var _ = Describe("Ownership", func() {
	var web *v1.FleetDeployment
	BeforeEach(func() {
		web = framework.Deployment(namespace, "web", 2)
		web.Spec.Placement.Clusters = framework.On("a", "b")
	})
	inB := func(args ...string) {
		GinkgoHelper()
		Expect(fleet.Member("b").Kubectl(append(args, "-n", namespace)...)).Error().NotTo(HaveOccurred())
	}

	It("lets a webhook's sidecar stay, and writes a changed label once to each copy", func() {
		injectSidecarsIn("b")
		create(web)
		settle(web, "1/1/0")
		Expect(copyIn("b", "web")()).To(HaveField("Spec.Template.Spec.Containers", HaveLen(2)))

		writes := writesSince(fleet.Members...)
		edit(web, func() { web.Labels = map[string]string{"team": "shop"} })
		Eventually(copyIn("b", "web")).Should(HaveField("Labels", HaveKeyWithValue("team", "shop")))
		Eventually(writes).Should(HaveLen(2))
		Consistently(writes).Should(ConsistOf("a: patch deployments web", "b: patch deployments web"))
		Expect(copyIn("b", "web")()).To(HaveField("Spec.Template.Spec.Containers", HaveLen(2)))
	})

	It("does not undo kubectl rollout restart in b, but does undo a changed image and a deletion", func() {
		create(web)
		settle(web, "1/1/0")
		before, writes := podUIDs("web", "b"), writesSince(fleet.Members...)
		inB("rollout", "restart", "deployment/web")
		Eventually(func() []string { return podUIDs("web", "b") }).Should(And(HaveLen(1), Not(ConsistOf(before))))
		restarted := podUIDs("web", "b")
		Consistently(writes).Should(BeEmpty())
		scale(web, 3)
		Eventually(statusOf(web)).Should(haveCondition(v1.ConditionReady, true))
		Expect(podUIDs("web", "b")).To(ContainElements(restarted))

		fleet.Controller.Kill() // Drift is found from the copy alone, with no memory of the write.
		inB("set", "image", "deployment/web", "web=example.com/other:1")
		Expect(fleet.StartController()).To(Succeed())
		Eventually(copyIn("b", "web")).Should(HaveField("Spec.Template.Spec.Containers", ConsistOf(HaveField("Image", framework.Image))))

		deleted, _ := copyIn("b", "web")()
		inB("delete", "deployment/web")
		Eventually(copyIn("b", "web")).Should(HaveField("UID", Not(Equal(deleted.UID))))
	})

	It("names an autoscaler in b that keeps setting the count, and backs off", func() {
		create(web)
		settle(web, "1/1/0")
		createIn("b", &autoscalingv2.HorizontalPodAutoscaler{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "eager"},
			Spec: autoscalingv2.HorizontalPodAutoscalerSpec{MaxReplicas: 5,
				ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Name: "web"}}})

		// The spec plays the autoscaler's controller, which sets the count through the scale subresource as kubectl does.
		inB("scale", "deployment/web", "--replicas=3")
		Eventually(copyIn("b", "web")).Should(HaveField("Spec.Replicas", HaveValue(Equal(int32(1)))))
		writes := writesSince(fleet.Member("b"))
		inB("scale", "deployment/web", "--replicas=3")
		Eventually(statusOf(web)).Should(haveShare("b", v1.ReasonWeight, "HorizontalPodAutoscaler eager keeps changing the copy"))
		Eventually(copyIn("b", "web")).Should(HaveField("Spec.Replicas", HaveValue(Equal(int32(1)))))
		inB("scale", "deployment/web", "--replicas=3")
		Eventually(statusOf(web)).Should(haveShare("b", v1.ReasonWeight, "Shoal undoes the change at"))
		undone := len(writes())
		Consistently(writes).Should(HaveLen(undone))
	})

	It("leaves a Deployment of the same name alone, reports it, and places the replicas elsewhere", func() {
		theirs := plainDeployment("web", 0)
		createIn("b", theirs)
		create(web)
		settle(web, "2/0/0")
		Expect(statusOf(web)()).To(haveShare("b", v1.ReasonConflict, "not Shoal's"))

		Expect(fleet.Host.Client.Delete(ctx, web)).To(Succeed())
		Eventually(layout("web")).Should(Equal("0/0/0"))
		Expect(copyIn("b", "web")()).To(And(HaveField("Generation", int64(1)), HaveField("UID", theirs.UID),
			HaveField("Labels", Not(HaveKey(v1.LabelManaged)))))
	})

	It("adopts by annotation only where no pod would restart", func() {
		same, different := plainDeployment("web", 1), plainDeployment("web", 1)
		different.Spec.Template.Spec.Containers[0].Image = "example.com/web:0"
		createIn("a", same)
		createIn("b", different)
		Eventually(layout("web")).Should(Equal("1/1/0"))
		before := podUIDs("web")

		web.Annotations = map[string]string{v1.AnnotationAdopt: "true"}
		create(web)
		Eventually(copyIn("a", "web")).Should(HaveField("Labels", HaveKey(v1.LabelManaged)))
		Eventually(statusOf(web)).Should(haveCondition(v1.ConditionStalled, true, "would restart its pods", "containers[0].image"))
		Expect(podUIDs("web")).To(ConsistOf(before))
	})

	DescribeTable("leaves every pod running, unmarked", func(remove func()) {
		create(web)
		settle(web, "1/1/0")
		before := podUIDs("web")
		remove()
		Eventually(func() error { return fleet.Host.Client.Get(ctx, client.ObjectKeyFromObject(web), web) }).Should(Satisfy(apierrors.IsNotFound))
		for _, member := range []string{"a", "b"} {
			Expect(copyIn(member, "web")()).To(And(HaveField("Labels", Not(HaveKey(v1.LabelManaged))),
				HaveField("Annotations", Not(HaveKey(v1.AnnotationHostUID)))))
		}
		Expect(podUIDs("web")).To(ConsistOf(before))
	},
		Entry("with the annotation shoal.dev/orphan", func() {
			edit(web, func() { web.Annotations = map[string]string{v1.AnnotationOrphan: "true"} })
			Expect(fleet.Host.Client.Delete(ctx, web)).To(Succeed())
		}),
		Entry("after --cascade=orphan while the controller is down", func() {
			fleet.Controller.Kill()
			Expect(fleet.Host.Client.Delete(ctx, web, client.PropagationPolicy(metav1.DeletePropagationOrphan))).To(Succeed())
			Eventually(func() ([]string, error) {
				err := fleet.Host.Client.Get(ctx, client.ObjectKeyFromObject(web), web)
				return web.Finalizers, err
			}).Should(ConsistOf(v1.Finalizer))
			Expect(fleet.StartController()).To(Succeed())
		}),
	)

	It("freezes on a copy of a later generation, stays frozen through edits, and deletes nothing", func() {
		create(web)
		settle(web, "1/1/0")
		before, writes := podUIDs("web"), writesSince(fleet.Members...)
		inB("annotate", "deployment/web", "--overwrite", v1.AnnotationHostGeneration+"=3")
		Eventually(statusOf(web)).Should(haveCondition(v1.ConditionStalled, true, "Frozen", "shoal adopt web"))
		for _, replicas := range []int32{4, 5, 0} {
			scale(web, replicas)
		}
		Eventually(statusOf(web)).Should(haveCondition(v1.ConditionStalled, true, "Frozen"))
		Expect(fleet.Host.Client.Delete(ctx, web)).To(Succeed())
		Eventually(func() error { return fleet.Host.Client.Get(ctx, client.ObjectKeyFromObject(web), web) }).Should(Satisfy(apierrors.IsNotFound))
		Expect(writes()).To(BeEmpty())
		Expect(podUIDs("web")).To(ConsistOf(before))
	})
})
