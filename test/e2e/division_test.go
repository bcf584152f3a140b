package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework"
	"shoal.dev/shoal/test/framework/sandbox"
)

var _ = Describe("Division", func() {
	It("runs the sample's 12 replicas at 3:2:1 as 6/4/2, and scales them", func() {
		applySample("web.yaml")
		web := framework.Deployment(namespace, "web", 12)
		settle(web, "6/4/2")
		Eventually(statusOf(web)).Should(And(HaveField("ReadyReplicas", int32(12)), haveShare("a", v1.ReasonWeight, "weight 3 of 6")))

		Expect(fleet.Host.Kubectl("scale", "fleetdeployment", "web", "--replicas=6", "-n", namespace)).Error().NotTo(HaveOccurred())
		settle(web, "3/2/1")
	})

	It("divides a FleetReplicaSet, duplicates, and names the members in one event", func() {
		set, everywhere := framework.ReplicaSet(namespace, "set", 3), framework.Deployment(namespace, "everywhere", 2)
		everywhere.Spec.Placement.Policy = v1.PolicyDuplicated
		create(set, everywhere)
		settle(set, "1/1/1")
		settle(everywhere, "2/2/2")
		Eventually(statusOf(everywhere)).Should(And(HaveField("DesiredReplicas", int32(6)), HaveField("ScaleReplicas", int32(2))))
		Eventually(eventsOf(set)).Should(ContainElement(MatchRegexp(`^CreateInCluster: Created the copy in [abc](, [bc])*$`)))
	})

	It("keeps 10 available at every moment when 10 on a become 1:1, and when the placement then leaves a", func() {
		web := framework.Deployment(namespace, "web", 10)
		web.Spec.Placement.Clusters = framework.On("a")
		create(web)
		settle(web, "10/0/0")
		lowest := lowestReady()

		edit(web, func() { web.Spec.Placement.Clusters = framework.On("a", "b") })
		settle(web, "5/5/0")
		edit(web, func() { web.Spec.Placement.Clusters = framework.On("b") })
		settle(web, "0/10/0")
		Eventually(func() error { _, err := copyIn("a", "web")(); return err }).Should(Satisfy(apierrors.IsNotFound))
		Expect(lowest()).To(Equal(10))
	})

	It("does not count on a pod that a is still deleting when a move to b is undone", func() {
		web := framework.Deployment(namespace, "web", 1)
		web.Spec.Placement.Clusters = framework.On("a")
		create(web)
		settle(web, "1/0/0")
		weigh := func(a, b int32) {
			edit(web, func() {
				web.Spec.Placement.Clusters = []v1.ClusterEntry{framework.Weighted("a", a), framework.Weighted("b", b)}
			})
		}
		doomed := podsOf("web")[0]
		held, release := holdPodDeletionsIn(doomed)
		lowest := lowestReady()

		weigh(0, 1)
		Eventually(held).Should(Equal(1))
		weigh(1, 0)
		Eventually(statusOf(web)).Should(haveShare("b", v1.ReasonWeight, "until a has finished an earlier shrink"))
		Consistently(layout("web")).Should(Equal("1/1/0"))
		release()
		Eventually(func() []string { return podUIDs("web") }).ShouldNot(ContainElement(string(doomed.UID)))
		Expect(lowest()).To(Equal(1))
	})

	It("ends at 5/5 after a scale to 0 and at once back to 10", func() {
		web := framework.Deployment(namespace, "web", 10)
		web.Spec.Placement.Clusters = framework.On("a", "b")
		create(web)
		settle(web, "5/5/0")
		scale(web, 0)
		scale(web, 10)
		Eventually(statusOf(web)).Should(haveCondition(v1.ConditionReady, true))
		writes := writesSince(fleet.Members...)
		settle(web, "5/5/0")
		Consistently(writes).Should(BeEmpty())
	})

	It("is not Ready with an image that never starts, and quotes the member", func() {
		web := framework.Deployment(namespace, "web", 2)
		web.Spec.Template.Spec.Containers[0].Image = sandbox.BrokenImage
		create(web)
		Eventually(statusOf(web)).Should(haveCondition(v1.ConditionReady, false, "ImagePullBackOff"))
	})

	It("is not Ready until b, whose controllers were stopped, has taken up a new image", func() {
		web := framework.Deployment(namespace, "web", 2)
		web.Spec.Placement.Clusters = framework.On("a", "b")
		create(web)
		settle(web, "1/1/0")
		fleet.Member("b").StopControllers()
		DeferCleanup(fleet.Member("b").StartControllers)

		setImage(web, "example.com/web:2")
		Eventually(copyIn("b", "web")).Should(HaveField("Spec.Template.Spec.Containers", ConsistOf(HaveField("Image", "example.com/web:2"))))
		Consistently(statusOf(web)).Should(haveCondition(v1.ConditionReady, false, "updating b"))
		Expect(fleet.Member("b").StartControllers()).To(Succeed())
		settle(web, "1/1/0")
	})

	It("writes nothing anywhere at rest, also after a restart", func() {
		web, set, db := framework.Deployment(namespace, "web", 4), framework.ReplicaSet(namespace, "set", 3), framework.StatefulSet(namespace, "db", 3)
		web.Spec.Placement.Clusters = append(framework.On("a", "b"), v1.ClusterEntry{Name: "c", Tier: 1, Standby: &v1.Standby{Mode: v1.StandbyWarm}})
		create(web, set, db)
		settle(web, "2/2/0")
		settle(set, "1/1/1")
		settle(db, "1/1/1")
		everywhere := append([]*sandbox.Cluster{fleet.Host}, fleet.Members...)
		Eventually(func(g Gomega) { g.Consistently(writesSince(everywhere...), "600ms").Should(BeEmpty()) }).Should(Succeed())

		writes := writesSince(everywhere...)
		restartController()
		Consistently(writes).Should(BeEmpty())
	})

	It("reports a name that is no member, and runs on the rest", func() {
		web := framework.Deployment(namespace, "web", 2)
		web.Spec.Placement.Clusters = framework.On("a", "bee")
		create(web)
		settle(web, "2/0/0")
		Expect(statusOf(web)()).To(And(haveShare("bee", v1.ReasonNotJoined, "the members are a, b, c"),
			haveCondition(v1.ConditionReady, true, "names bee")))
	})

	It("stalls in the member's words on a copy that it rejects, and harms no other workload", func() {
		allow := denyIn("b", "apps", "deployments", "no web here", plainDeployment("web", 1))
		web, other := framework.Deployment(namespace, "web", 3), framework.Deployment(namespace, "other", 3)
		create(web, other)
		settle(other, "1/1/1")
		Eventually(statusOf(web)).Should(And(haveCondition(v1.ConditionStalled, true, "Rejected", "b: ", "no web here"),
			HaveField("ReadyReplicas", int32(3))))
		Eventually(eventsOf(web)).Should(ContainElement(And(HavePrefix("FailedUpdateInCluster: b: "), ContainSubstring("no web here"))))

		allow()
		Eventually(func() error { return fleet.Member("b").Client.Create(ctx, plainDeployment("web", 1), client.DryRunAll) }).Should(Succeed())
		scale(web, 6)
		settle(web, "2/2/2")
	})

	It("keeps away from a member that does not allow the namespace, and writes nothing to what is suspended", func() {
		editMember("c", func(spec *v1.MemberClusterSpec) { spec.AllowedNamespaces = []string{"shop"} })
		web := framework.Deployment(namespace, "web", 2)
		create(web)
		settle(web, "1/1/0")
		Expect(statusOf(web)()).To(haveShare("c", v1.ReasonNamespaceNotAllowed))

		editMember("b", func(spec *v1.MemberClusterSpec) { spec.Suspend = true })
		toB := writesSince(fleet.Member("b"))
		scale(web, 4)
		settle(web, "3/1/0")
		Expect(toB()).To(BeEmpty())

		toAny := writesSince(fleet.Members...)
		edit(web, func() { web.Spec.Suspend, web.Spec.Replicas = true, new(int32(8)) })
		Eventually(statusOf(web)).Should(haveCondition(v1.ConditionReady, false, "Suspended"))
		Expect(toAny()).To(BeEmpty())
		edit(web, func() { web.Spec.Suspend = false })
		settle(web, "7/1/0")
	})
})
