package membercluster

import (
	"fmt"
	"testing"

	. "github.com/onsi/gomega"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

func TestNodesCondition(t *testing.T) {
	for _, c := range []struct {
		known        bool
		nodes, ready int32
		autoscaling  bool
		want         string
	}{
		{true, 3, 3, false, "True "},
		{true, 3, 1, false, "False only 1 of 3 nodes Ready"},
		{true, 3, 0, true, "False no node is Ready (0 of 3)"},
		{true, 0, 0, false, "False it has no nodes"},
		{true, 0, 0, true, "True "},
		{false, 0, 0, false, "Unknown its nodes cannot be read"},
	} {
		got := nodesCondition(c.known, c.nodes, c.ready, c.autoscaling)
		NewWithT(t).Expect(fmt.Sprint(got.Status, " ", got.Message)).To(Equal(c.want), "%+v", c)
	}
}

func TestALongDrainListsWhatIsStoppingFirst(t *testing.T) {
	var remaining []v1.RemainingWorkload
	for i := range 150 {
		remaining = append(remaining, v1.RemainingWorkload{Name: fmt.Sprint("db-", i), Replicas: 1, Pods: 1})
	}
	status, condition := summarizeDrain(append(remaining, v1.RemainingWorkload{Name: "web", Pods: 2, PodsOnUnreadyNodes: 1}))
	g := NewWithT(t)
	g.Expect(status.WorkloadCount).To(BeEquivalentTo(151))
	g.Expect(status.Workloads).To(HaveLen(100))
	g.Expect(status.Workloads[0].Name).To(Equal("web"))
	g.Expect(condition.Message).To(Equal("it still has 152 pods of 151 workloads; 2 stopping; 1 on a node that is not Ready"))
}
