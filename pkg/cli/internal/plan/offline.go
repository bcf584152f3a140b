package plan

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shoal.dev/shoal/federation"
	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/status"
	"shoal.dev/shoal/scheduler"
)

// Count is a number of replicas in a member.
type Count struct {
	Member   string
	Replicas int32
}

// Offline is a request for a plan of a fleet that exists only in files. Each workload is planned by itself.
type Offline struct {
	// Members are taken as Ready.
	Members   []v1.MemberCluster
	Workloads []v1.Workload
	// Current is what each workload runs now. A FleetStatefulSet's ordinals are held in this order.
	Current []Count
	// Capacity is the most replicas of each workload that a member can hold.
	Capacity []Count
	// Lose names members that fail permanently. Without Current, each workload is first placed with all members
	// healthy.
	Lose []string
}

// Plan returns the placement that the fleet would converge to.
func (o Offline) Plan() (*Report, error) {
	o.Members = status.SortMembers(slices.Clone(o.Members))
	err := cmp.Or(
		status.CheckMemberNames("--lose", o.Members, o.Lose),
		status.CheckMemberNames("--current", o.Members, membersOf(o.Current)),
		status.CheckMemberNames("--capacity", o.Members, membersOf(o.Capacity)),
	)
	if err != nil {
		return nil, err
	}
	outcomes := make([]federation.Outcome, len(o.Workloads))
	for i, w := range o.Workloads {
		currentShares := o.currentShares(w)
		if len(o.Lose) > 0 && len(o.Current) == 0 {
			currentShares = o.plan(w, nil, nil).After.Clusters
		}
		outcomes[i] = o.plan(w, currentShares, o.Lose)
	}
	return summarize(outcomes, o.Members, o.Lose), nil
}

func membersOf(counts []Count) []string {
	names := make([]string, len(counts))
	for i, count := range counts {
		names[i] = count.Member
	}
	return names
}

// currentShares converts Current to status entries.
func (o Offline) currentShares(w v1.Workload) (entries []v1.ClusterStatus) {
	ordinals := kinds.Of(w).Strategy(w).Ordinals
	var next int32
	if ordinals != nil {
		next = int32(ordinals.Start)
	}
	for _, count := range o.Current {
		entry := v1.ClusterStatus{Name: count.Member, DesiredReplicas: count.Replicas}
		if ordinals != nil && count.Replicas > 0 {
			for _, block := range w.WorkloadSpec().Placement.Clusters {
				if block.Name == count.Member && block.FirstOrdinal != nil {
					next = *block.FirstOrdinal
				}
			}
			entry.Ordinals = &v1.OrdinalRange{Start: next, Count: count.Replicas}
			next += count.Replicas
		}
		entries = append(entries, entry)
	}
	return entries
}

// plan plans a workload whose members run the given shares.
func (o Offline) plan(w v1.Workload, currentShares []v1.ClusterStatus, lose []string) federation.Outcome {
	w = w.DeepCopyObject().(v1.Workload)
	w.SetGeneration(1)
	status := w.WorkloadStatus()
	*status = v1.WorkloadStatus{}
	shares := map[string]v1.ClusterStatus{}
	for _, entry := range currentShares {
		if entry.DesiredReplicas > 0 {
			entry.Replicas = entry.DesiredReplicas
			entry.ClaimedOrdinals = entry.Ordinals
			entry.Write = nil
			status.Clusters = append(status.Clusters, entry)
			shares[entry.Name] = entry
		}
	}

	in := scheduler.Input{Now: time.Now(), Workload: w, Members: make([]scheduler.Member, len(o.Members))}
	rooms := map[string]scheduler.Room{}
	for i := range o.Members {
		m := &in.Members[i]
		m.Cluster = o.Members[i].DeepCopy()
		m.Cluster.Status = v1.MemberClusterStatus{ClusterID: m.Cluster.Name}
		if slices.Contains(lose, m.Cluster.Name) {
			m.Contact = scheduler.Silent
			m.Clocks.FailoverClockStart = &metav1.MicroTime{Time: in.Now.Add(math.MinInt64)}
			continue
		}
		if share, runs := shares[m.Cluster.Name]; runs {
			m.Copy, m.Pods = runningCopy(share)
			m.Copy.HostUID = string(w.GetUID())
		}
		if at := slices.IndexFunc(o.Capacity, func(c Count) bool { return c.Member == m.Cluster.Name }); at >= 0 {
			capacity := o.Capacity[at].Replicas
			held := min(capacity, m.Pods.Bound)
			m.Room = scheduler.Room{Known: true, Held: held, Free: capacity - held, Bound: fmt.Sprintf("--capacity is %d", capacity)}
			rooms[m.Cluster.Name] = m.Room
		}
	}
	return federation.Outcome{Workload: w, After: scheduler.Plan(in).Status, Rooms: rooms}
}

// runningCopy returns a copy whose pods are all Ready, except those that are Pending.
func runningCopy(share v1.ClusterStatus) (*scheduler.Copy, scheduler.Pods) {
	n, ready := share.DesiredReplicas, share.DesiredReplicas-share.PendingReplicas
	c := &scheduler.Copy{Replicas: n, Observed: true, Total: n, Updated: n, Ready: ready, Available: ready}
	pods := scheduler.Pods{Bound: ready, Ready: ready}
	if share.Ordinals != nil {
		c.FirstOrdinal = share.Ordinals.Start
		for i := range n {
			pods.Ordinals = append(pods.Ordinals, scheduler.OrdinalPod{Ordinal: c.FirstOrdinal + i, Ready: i < ready})
		}
	}
	return c, pods
}

// FromStatus plans workloads from the shares in their status. It assumes that every member is Ready and has enough
// capacity. The members must be sorted by name.
func FromStatus(members []v1.MemberCluster, workloads []v1.Workload) []federation.Outcome {
	outcomes := make([]federation.Outcome, len(workloads))
	for i, w := range workloads {
		outcomes[i] = federation.Outcome{Workload: w, After: Offline{Members: members}.plan(w, w.WorkloadStatus().Clusters, nil).After}
	}
	return outcomes
}
