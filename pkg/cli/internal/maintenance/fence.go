package maintenance

import (
	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/status"
)

// RunningStatefulSets names the FleetStatefulSets whose copies in the member were last seen with replicas.
func RunningStatefulSets(member string, workloads []v1.Workload) (names []string) {
	for _, w := range workloads {
		if kinds.Of(w).HasOrdinals && status.Share(w.WorkloadStatus(), member).Replicas > 0 {
			names = append(names, w.GetNamespace()+"/"+w.GetName())
		}
	}
	return names
}
