package capacity

import (
	"hash/maphash"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"shoal.dev/shoal/internal/kinds"
)

// deploymentOf returns the Deployment that made a ReplicaSet, going by its name and by its labels or those of its pods.
func deploymentOf(replicaSet WorkloadKey, labels map[string]string) (deployment WorkloadKey, found bool) {
	name, found := strings.CutSuffix(replicaSet.Name, "-"+labels[appsv1.DefaultDeploymentUniqueLabelKey])
	return WorkloadKey{kinds.Deployment, replicaSet.Namespace, name}, found
}

func (c *Cache) shortHash(name string) uint16 { return uint16(maphash.String(c.seed, name)) }

// SetStandalone says whether a ReplicaSet, whose pods have these labels, exists without a Deployment. Its pods alone do
// not show that it was orphaned, because they keep their names and labels.
func (c *Cache) SetStandalone(replicaSet WorkloadKey, podLabels map[string]string, standalone bool) {
	deployment, found := deploymentOf(replicaSet, podLabels)
	if !found {
		return
	}
	c.update(func() {
		if c.standalone[replicaSet] == standalone {
			return
		}
		from, to := deployment, replicaSet
		if c.standalone[replicaSet] = standalone; !standalone {
			delete(c.standalone, replicaSet)
			from, to = to, from
		}
		if state := c.workloads[from]; state != nil {
			for _, p := range slices.Clone(state.pods) {
				if c.podIndex[p.key].controller == c.shortHash(replicaSet.Name) {
					c.movePod(p, to)
				}
			}
		}
	})
}

func (c *Cache) movePod(p pod, owner WorkloadKey) {
	ref, state := c.podIndex[p.key], c.ensureState(owner)
	// The pod is added first, so that its node and its resources stay in use.
	state.pods = append(state.pods, p)
	c.updateUsage(state, pod{node: noNode}, p)
	c.removePod(p.key)
	ref.workloadState, ref.position = state, int32(len(state.pods)-1)
	c.podIndex[p.key] = ref
	c.podsChanged(owner)
}
