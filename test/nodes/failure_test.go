package nodes_test

import (
	"context"
	"slices"
	"sync"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/meta"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework/nodes"
)

var _ = Describe("A member that fails", func() {
	var (
		a   *nodes.Cluster
		web *v1.FleetDeployment
	)
	BeforeEach(func() {
		a = fleet.Member("a")
		web = deployment("web", 6, inABC)
		web.Spec.Placement.FailoverAfter = duration(5 * time.Second)
	})

	It("is killed: the others answer throughout, take its replicas, and give them back", Label(basic), func() {
		create(web)
		settle(web, "2/2/2")
		calls := startTraffic(web)

		DeferCleanup(func() error { return a.PowerOn(ctx) })
		Expect(a.PowerOff(ctx)).To(Succeed())
		Eventually(calls.answering).Should(Equal("0/3/3"))
		Eventually(statusOf(web)).Should(And(haveCondition(v1.ConditionReady, "True"), haveShare("a", "Lost: ")))
		Expect(calls.failed("a")).NotTo(BeEmpty())

		By("failing back")
		Expect(a.PowerOn(ctx)).To(Succeed())
		settle(web, "2/2/2")
		Eventually(calls.answering).Should(Equal("2/2/2"))
		Expect(calls.failed("b", "c")).To(BeEmpty())
	})

	It("is cut off from the host: its pods serve on beside their replacements, and are kept when it returns", func() {
		create(web)
		settle(web, "2/2/2")
		calls, before, readyCounts := startTraffic(web), names(podsIn(web, "a")), recordReady(web)

		Expect(a.Disconnect(ctx, fleet.Host)).To(Succeed())
		func() {
			defer func() { Expect(a.Reconnect(ctx, fleet.Host)).To(Succeed()) }()
			Eventually(calls.answering).Should(Equal("2/3/3"))
			Eventually(statusOf(web)).Should(haveShare("a", "Lost: "))
		}()

		settle(web, "2/2/2")
		Expect(names(podsIn(web, "a"))).To(Equal(before))
		Expect(slices.Min(readyCounts())).To(Equal(6))
		Expect(calls.failed(inABC...)).To(BeEmpty())
	})

	It("reboots within failoverAfter: that is one outage, blames no credentials, and moves nothing", func() {
		web.Spec.Placement.FailoverAfter = duration(5 * time.Minute)
		create(web)
		settle(web, "2/2/2")
		calls, before, history := startTraffic(web), names(podsIn(web, inABC...)), recordMember("a")

		DeferCleanup(func() error { return a.PowerOn(ctx) })
		Expect(a.PowerOff(ctx)).To(Succeed())
		Eventually(memberStatus("a")).Should(haveCondition(v1.ConditionReady, "False Unreachable"))
		Expect(a.PowerOn(ctx)).To(Succeed())
		Eventually(calls.answering).Should(Equal("2/2/2"))
		Expect(shoal.AwaitMembers(ctx)).To(Succeed())
		settle(web, "2/2/2")

		Expect(names(podsIn(web, inABC...))).To(Equal(before))
		Expect(podsIn(web, "a")).To(HaveEach(HaveField("Status.ContainerStatuses", HaveEach(HaveField("RestartCount", BeEquivalentTo(1))))))
		Expect(calls.failed("b", "c")).To(BeEmpty())
		reasons, outages := history()
		Expect(reasons).To(HaveEach(BeElementOf(v1.MemberAnswering, v1.MemberUnreachable, v1.MemberSyncing)))
		Expect(outages).To(HaveLen(1))
	})

	It("loses its kubelet: the old pods, which still serve, are removed only once their replacements are Ready", func() {
		// The replacements start slowly, so that a removal that does not wait for them is seen.
		web = deployment("web", 4, inAB, "-start-after=3s")
		web.Spec.Placement.FailoverAfter = duration(5 * time.Second)
		create(web)
		settle(web, "2/2/0")
		calls, old, early := startTraffic(web), podsIn(web, "a"), recordEarlyRemovals(web, 2)

		DeferCleanup(func() error { return a.Nodes[0].StartKubelet(ctx) })
		a.Nodes[0].KillKubelet()
		Eventually(calls.answering).Should(Equal("0/4/0"))
		Eventually(func() []string { return names(notTerminating(podsIn(web, "a"))) }).Should(BeEmpty())
		for _, pod := range old {
			Expect(get(pod.Status.PodIP)).To(Equal(pod.Name+" 1"), "no kubelet can stop it")
		}
		Expect(early()).To(Equal([]bool{false}), "a's pods were deleted before their replacements were Ready")
		Expect(memberStatus("a")()).To(And(haveCondition(v1.ConditionReady, "True"), haveCondition(v1.ConditionNodesReady, "False")))

		Expect(a.Nodes[0].StartKubelet(ctx)).To(Succeed())
		settle(web, "2/2/0")
		Expect(calls.failed("b")).To(BeEmpty())
	})
})

// recordMember follows a MemberCluster. The function that it returns ends that, and gives the reasons that Ready has
// had, and the start of each outage.
func recordMember(name string) func() (reasons, outages []string) {
	GinkgoHelper()
	watching, stop := context.WithCancel(ctx)
	DeferCleanup(stop)
	events, err := fleet.Host.Client.Watch(watching, &v1.MemberClusterList{}, client.MatchingFields{"metadata.name": name})
	Expect(err).NotTo(HaveOccurred())
	var reasons, outages []string
	var reader sync.WaitGroup
	reader.Go(func() {
		for event := range events.ResultChan() {
			if member, ok := event.Object.(*v1.MemberCluster); ok {
				reasons = append(reasons, meta.FindStatusCondition(member.Status.Conditions, v1.ConditionReady).Reason)
				if since := member.Status.SilentSince; since != nil {
					outages = append(outages, since.String())
				}
			}
		}
	})
	return func() ([]string, []string) {
		stop()
		reader.Wait()
		return slices.Compact(reasons), slices.Compact(outages)
	}
}
