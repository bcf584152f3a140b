package e2e_test

import (
	"bytes"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework"
	"shoal.dev/shoal/test/framework/sandbox"
)

var _ = Describe("Failure and return", func() {
	var web *v1.FleetDeployment
	BeforeEach(func() {
		web = framework.Deployment(namespace, "web", 4)
		web.Spec.Placement = v1.Placement{FailoverAfter: duration(time.Second), Clusters: framework.On("a", "b")}
	})

	It("fails over from a member that swallows connections, scales meanwhile, and returns to the same pods", func() {
		patient := framework.Deployment(namespace, "patient", 3)
		patient.Spec.Placement.Failover = v1.FailoverManual
		create(web, patient)
		settle(web, "2/2/0")
		settle(patient, "1/1/1")
		original := podUIDs("web", "a")

		fleet.Member("a").Link.Cut()
		scale(patient, 6)
		Eventually(copyIn("b", "patient")).Should(HaveField("Spec.Replicas", HaveValue(BeNumerically(">=", 2))))
		Expect(memberStatus("a")()).To(HaveField("SilentSince", BeNil()), "b was written before a was even known to be silent")

		Eventually(layout("web")).Should(Equal("2/4/0"))
		Eventually(statusOf(web)).Should(And(haveCondition(v1.ConditionReady, true), haveShare("a", v1.ReasonLost, "unreachable since")))
		Eventually(eventsOf(web)).Should(ContainElement(HavePrefix("FailedOver: ")))
		Eventually(statusOf(patient)).Should(And(haveShare("a", v1.ReasonUnknown, "Manual"), haveCondition(v1.ConditionReady, false)))
		Expect(memberStatus("a")()).To(haveCondition(v1.ConditionReady, false, v1.MemberUnreachable))

		fleet.Member("a").Link.Heal()
		settle(web, "2/2/0")
		settle(patient, "2/2/2")
		Expect(podUIDs("web", "a")).To(ConsistOf(original))
	})

	It("finishes a failover and a failback through kills of the controller, with no dip beyond the loss", func() {
		web.Spec.Replicas, web.Spec.Placement.FailoverAfter = new(int32(6)), duration(3*time.Second)
		web.Spec.Placement.MaxSurge = new(intstr.FromInt32(1))
		web.Spec.Template.Spec.Containers[0].Image = sandbox.GatedImage
		create(web)
		openGates("a", 3)
		openGates("b", 3)
		settle(web, "3/3/0")
		lowestInB := lowestReady("b")

		fleet.Member("a").Link.Refuse()
		Eventually(memberStatus("a")).Should(HaveField("FailoverClockStart", Not(BeNil())))
		before, _ := memberStatus("a")()
		Expect(fleet.RestartController()).To(Succeed())
		openGates("b", 2)
		Expect(memberStatus("a")()).To(HaveField("FailoverClockStart", Equal(before.FailoverClockStart)))
		Expect(fleet.RestartController()).To(Succeed())
		openGates("b", 1)
		Eventually(statusOf(web)).Should(And(haveCondition(v1.ConditionReady, true), haveShare("a", v1.ReasonLost)))

		// The member comes back with nothing Ready, so that the failback has to wait for each pod.
		for _, pod := range podsOf("web") {
			if pod.Member == "a" {
				Expect(fleet.Member("a").SetPodReady(ctx, namespace, pod.Name, false)).To(Succeed())
			}
		}
		Eventually(layout("web")).Should(Equal("0/6/0"))
		lowest := lowestReady()
		fleet.Member("a").Link.Heal()
		Eventually(statusOf(web)).Should(haveCondition(v1.ConditionRebalancing, true))
		for _, want := range []string{"1/5/0", "2/4/0", "3/3/0"} {
			openGates("a", 1)
			Expect(fleet.RestartController()).To(Succeed())
			Eventually(layout("web")).Should(Equal(want))
		}
		settle(web, "3/3/0")
		Expect(lowest()).To(Equal(6))
		Expect(lowestInB()).To(Equal(3))
	})

	It("replaces the replicas of a member whose API answers while its nodes are dead", func() {
		create(web)
		settle(web, "2/2/0")
		setNodesReady("b", false)
		Eventually(layout("web")).Should(Equal("4/0/0"))
		Expect(memberStatus("b")()).To(haveCondition(v1.ConditionReady, true))
		setNodesReady("b", true)
		settle(web, "2/2/0")
	})

	It("does not take a missing Secret or a bad token for death", func() {
		create(web)
		settle(web, "2/2/0")
		secret := &corev1.Secret{}
		Expect(fleet.Host.Client.Get(ctx, client.ObjectKey{Namespace: v1.SystemNamespace, Name: secretOf("b")}, secret)).To(Succeed())
		secret.ObjectMeta = metav1.ObjectMeta{Namespace: secret.Namespace, Name: secret.Name, Labels: secret.Labels, Annotations: secret.Annotations}
		good := secret.Data["kubeconfig"]
		DeferCleanup(func() {
			Expect(client.IgnoreAlreadyExists(fleet.Host.Client.Create(ctx, secret.DeepCopy()))).To(Succeed())
			edit(secret, func() { secret.Data["kubeconfig"] = good })
		})
		holds := func(words ...string) {
			GinkgoHelper()
			Eventually(memberStatus("b")).Should(haveCondition(v1.ConditionReady, false, words...))
			Eventually(statusOf(web)).Should(haveShare("b", v1.ReasonUnknown, "keeps its share"))
			Consistently(copyIn("a", "web"), "2s").Should(HaveField("Spec.Replicas", HaveValue(Equal(int32(2)))))
		}

		Expect(fleet.Host.Client.Delete(ctx, secret)).To(Succeed())
		holds(v1.MemberBadCredentials, "does not exist")
		revoked := secret.DeepCopy()
		revoked.Data["kubeconfig"] = bytes.Replace(good, []byte("token: "), []byte("token: x"), 1)
		create(revoked)
		holds(v1.MemberBadCredentials, "401")
	})

	It("shuts out a write that a partition held while the plan changed", func() {
		web.Spec.Placement.Failover = v1.FailoverManual
		create(web)
		settle(web, "2/2/0")
		before := podUIDs("web", "a")

		release := fleet.Member("a").Link.Hold()
		DeferCleanup(release)
		scale(web, 0)
		Eventually(layout("web")).Should(Equal("2/0/0"))
		scale(web, 4)
		Eventually(copyIn("a", "web")).Should(HaveField("Annotations", HaveKeyWithValue(v1.AnnotationSerial, "2")))
		settle(web, "2/2/0")

		release()
		Consistently(copyIn("a", "web"), "3s").Should(HaveField("Spec.Replicas", HaveValue(Equal(int32(2)))))
		Expect(podUIDs("web", "a")).To(ConsistOf(before))
	})

	It("drains a member only as the replacements become available", func() {
		web.Spec.Template.Spec.Containers[0].Image = sandbox.GatedImage
		create(web)
		openGates("a", 2)
		openGates("b", 2)
		settle(web, "2/2/0")
		lowest := lowestReady()

		taint("a", v1.TaintDrained, corev1.TaintEffectNoExecute)
		Eventually(statusOf(web)).Should(haveShare("a", v1.ReasonTainted, "until enough are available elsewhere"))
		Expect(podUIDs("web", "a")).To(HaveLen(2))
		openGates("b", 1)
		Eventually(layout("web")).Should(Equal("1/3/0"))
		openGates("b", 1)
		settle(web, "0/4/0")
		Expect(lowest()).To(Equal(4))
	})

	It("turns Warm placeholders that fill b's quota into real pods when a is lost", func() {
		limitIn("b", corev1.ResourcePods, "4")
		web.Spec.Placement.Clusters = []v1.ClusterEntry{{Name: "a"}, {Name: "b", Tier: 1, Standby: &v1.Standby{Mode: v1.StandbyWarm}}}
		create(web)
		settle(web, "4/0/0")
		placeholders := func() []framework.Pod { return pods(client.HasLabels{v1.LabelStandbyFor}) }
		Eventually(placeholders).Should(And(HaveLen(4), HaveEach(HaveField("Member", "b"))))

		fleet.Member("a").Link.Refuse()
		Eventually(layout("web")).Should(Equal("4/4/0"))
		Expect(placeholders()).To(BeEmpty())
		fleet.Member("a").Link.Heal()
		settle(web, "4/0/0")
		Eventually(placeholders).Should(HaveLen(4))
	})

	It("runs a 100% spread of 12 as 6/6/6, and adds nothing when c is lost", func() {
		web.Spec.Replicas, web.Spec.Placement.Clusters = new(int32(12)), nil
		web.Spec.Placement.Spread = &v1.Spread{TopologyKey: corev1.LabelTopologyRegion}
		create(web)
		settle(web, "6/6/6")
		Expect(statusOf(web)()).To(haveCondition(v1.ConditionSurvivable, true))

		writes := writesSince(fleet.Members...)
		fleet.Member("c").Link.Refuse()
		Eventually(statusOf(web)).Should(And(haveCondition(v1.ConditionSurvivable, false, "c is lost"), haveCondition(v1.ConditionReady, true)))
		Expect(writes()).To(BeEmpty())
	})

	It("moves nothing when all members fall silent together and return one by one", func() {
		web.Spec.Replicas, web.Spec.Placement.Clusters = new(int32(3)), nil
		create(web)
		settle(web, "1/1/1")
		writes := writesSince(fleet.Members...)
		for _, member := range fleet.Members {
			member.Link.Refuse()
		}
		Eventually(statusOf(web)).Should(haveShare("c", v1.ReasonUnknown, "until another member answers"))
		for _, name := range []string{"a", "b"} {
			fleet.Member(name).Link.Heal()
			Eventually(memberStatus(name)).Should(haveCondition(v1.ConditionReady, true))
			Eventually(statusOf(web)).Should(haveShare("c", v1.ReasonUnknown, "failover is held"))
			Consistently(writes).Should(BeEmpty())
		}
	})
})

func secretOf(member string) string {
	GinkgoHelper()
	cluster := &v1.MemberCluster{}
	Expect(fleet.Host.Client.Get(ctx, client.ObjectKey{Name: member}, cluster)).To(Succeed())
	return cluster.Spec.KubeconfigSecretRef.Name
}
