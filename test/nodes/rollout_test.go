package nodes_test

import (
	"slices"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework"
	"shoal.dev/shoal/test/framework/nodes"
)

// recordSpread records the members that have a pod of the image, as "a b".
func recordSpread(w v1.Workload, image string) func() []string {
	GinkgoHelper()
	return record(w, func(pods []framework.Pod) string {
		var members []string
		for _, pod := range pods {
			if pod.Spec.Containers[0].Image == image {
				members = append(members, pod.Member)
			}
		}
		slices.Sort(members)
		return strings.Join(slices.Compact(members), " ")
	})
}

var _ = Describe("A rollout", func() {
	var web *v1.FleetDeployment
	BeforeEach(func() {
		web = deployment("web", 3, inABC)
		web.Spec.Rollout.Stages = []v1.Stage{{Clusters: []string{"a"}}, {Clusters: []string{"b"}}}
	})

	It("of a good image goes through the members in turn, and fails no request", Label(basic), func() {
		create(web)
		next := serverImage("2", inABC, "-start-after=1s").Name
		settle(web, "1/1/1")
		calls, spread, readyCounts := startTraffic(web), recordSpread(web, next), recordReady(web)

		setImage(web, next)
		run("rollout", "status", "web", "--timeout=2m")
		settle(web, "1/1/1")
		Eventually(calls.versions).Should(Equal([]string{"2", "2", "2"}))
		Expect(spread()).To(Equal([]string{"", "a", "a b", "a b c"}))
		Expect(slices.Min(readyCounts())).To(Equal(3))
		Expect(calls.failed(inABC...)).To(BeEmpty())
	})

	It("of an image that never passes its probe halts in the first member, quotes the probe, and can be undone", func() {
		web.Spec.Rollout.Timeout = duration(20 * time.Second)
		create(web)
		bad := serverImage("unready", inABC, "-unready").Name
		settle(web, "1/1/1")
		calls, spread := startTraffic(web), recordSpread(web, bad)

		setImage(web, bad)
		Eventually(statusOf(web)).Should(haveCondition(v1.ConditionStalled, "True RolloutHalted"))
		Expect(calls.versions()).To(Equal([]string{"1", "1", "1"}))
		Eventually(statusOf(web), 30*time.Second).Should(haveCondition(v1.ConditionStalled, "True RolloutHalted: .*"+probeWords))

		run("rollout", "undo", "web")
		settle(web, "1/1/1")
		Eventually(spread).Should(Equal([]string{"", "a", ""}))
		Expect(calls.failed(inABC...)).To(BeEmpty())
	})

	Context("of an image that has no probe and exits after 8s", func() {
		var bad string
		start := func() {
			GinkgoHelper()
			container(web).ReadinessProbe = nil
			create(web)
			bad = serverImage("crashes", inABC, "-crash-after=8s").Name
			settle(web, "1/1/1")
			// Without a probe, a pod is Ready before it listens.
			for _, pod := range podsIn(web, inABC...) {
				Eventually(get).WithArguments(pod.Status.PodIP).Should(HaveSuffix(" 1"))
			}
		}

		It("halts in the first member, with a soak", func() {
			web.Spec.Rollout.Soak = duration(time.Minute)
			start()
			calls, spread := startTraffic(web), recordSpread(web, bad)

			setImage(web, bad)
			Eventually(statusOf(web)).Should(haveCondition(v1.ConditionStalled, "True RolloutHalted: .*"+crashWords))
			Consistently(spread, 3*time.Second).Should(Equal([]string{"", "a"}))
			Expect(calls.failed("b", "c")).To(BeEmpty())
		})

		// Each member is done as soon as its pod starts, so the rollout may have ended before the first pod exits.
		It("halts at the first exit, and can be undone, with no soak", func() {
			start()

			setImage(web, bad)
			Eventually(statusOf(web)).Should(haveCondition(v1.ConditionStalled, "True RolloutHalted: .*"+crashWords))
			run("rollout", "undo", "web")
			Eventually(func() []framework.Pod { return podsIn(web, inABC...) }).Should(
				HaveEach(HaveField("Spec.Containers", ConsistOf(HaveField("Image", nodes.ServerImage)))))
			settle(web, "1/1/1")
		})
	})
})
