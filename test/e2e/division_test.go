package e2e_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"shoal.dev/shoal/internal/stage"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

var _ = Describe("Division", func() {
	It("runs 12 replicas at 3:2:1 as 6/4/2, and scales them", func() {
		web := stage.Deployment(namespace, "web", 12)
		web.Spec.Placement.Clusters = []v1.ClusterEntry{stage.Weighted("a", 3), stage.Weighted("b", 2), stage.Weighted("c", 1)}
		create(web)
		settle(web, "6/4/2")
		Eventually(statusOf(web)).Should(And(HaveField("ReadyReplicas", int32(12)), haveShare("a", v1.ReasonWeight, "weight 3 of 6")))
		Eventually(eventsOf(web)).Should(ContainElement(HavePrefix("CreateInCluster: Created the copy in ")))

		Expect(fleet.Host.Kubectl("scale", "fleetdeployment", "web", "--replicas=6", "-n", namespace)).Error().NotTo(HaveOccurred())
		settle(web, "3/2/1")
	})
})
