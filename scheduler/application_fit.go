package scheduler

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// Space is what a member has free for all of an application's workloads. What they have reserved there counts as free.
// Its zero value is unknown space, which bounds nothing.
type Space struct {
	// Nodes holds the free amounts of each node, with a column for each resource. A member that adds nodes is one node.
	Nodes  [][]int64
	Quotas []Quota
	// Pods has an entry for each of ApplicationInput.Parts.
	Pods []PodSpace
}

// Quota is one limit of a ResourceQuota.
type Quota struct {
	Name string
	Left int64
}

// PodSpace is what one workload's pods need in a member, and how many would fit if the other workloads got no more.
type PodSpace struct {
	Room Room
	// NoUsableNode is true when no node that the pods may use is Ready.
	NoUsableNode bool
	// OnNode has, for each of Space.Nodes, the most that the node can take.
	OnNode []int32
	// Requests has the columns of Space.Nodes, and Quotas what one pod takes of each of Space.Quotas.
	Requests, Quotas []int64
}

// fit is how well an application fits in one member.
type fit struct {
	// missing counts the replicas that do not fit, and why explains the first.
	missing int
	why     string
	// headroom is how many times over the workload with the least room would fit.
	headroom float64
	// nodesLost is true when a workload's pods have been lost with their nodes, and no other node can take them.
	nodesLost bool
}

func (f *fit) lacks(replicas int, workload, why string) {
	if replicas > 0 {
		f.missing, f.why = f.missing+replicas, cmp.Or(f.why, workload+": "+why)
	}
}

// fitIn places the pods that the member does not have yet, the largest first. That can promise too much: the member's
// scheduler may take them in another order, and the other members may take less than an even part. So where the
// application has failed to fit, it must also fit with the smallest first, and with all replicas that could come there.
func (p *applicationPlan) fitIn(m *applicationMember) *fit {
	if m.measured != nil {
		return m.measured
	}
	space := p.Space(m.name)
	order := largestFirst(space, len(p.parts))
	if m.measured = p.fitInOrder(m, space, order, p.need); m.measured.missing == 0 && m.retry != nil {
		slices.Reverse(order)
		m.measured = p.fitInOrder(m, space, order, p.mostNeeded)
	}
	return m.measured
}

func (p *applicationPlan) fitInOrder(m *applicationMember, space Space, order []int, needOf func(*eligibility) int) *fit {
	f, free := &fit{headroom: math.Inf(1)}, newFreeSpace(space)
	for _, i := range order {
		part, own := p.parts[i], m.parts[i]
		if part == nil || own == nil || part.replicas == 0 {
			continue
		}
		name, need := part.Workload.GetName(), needOf(part)
		if part.policy == v1.PolicyDuplicated {
			need = max(need, own.minReplicas)
		}
		if own.state == cordoned {
			f.lacks(need-own.replicasHigh, name, own.message)
		}
		f.lacks(p.need(part)-own.maxReplicas, name, fmt.Sprintf("at most %s may run there", util.Pluralize(own.maxReplicas, "replica")))
		need = min(need, max(p.need(part), own.maxReplicas))
		if i >= len(space.Pods) || !space.Pods[i].Room.Known {
			f.headroom = 0
			continue
		}
		pods := &space.Pods[i]
		f.nodesLost = f.nodesLost || pods.NoUsableNode && own.last.LostAt != nil
		f.headroom = min(f.headroom, float64(pods.Room.Held+pods.Room.Free)/float64(need))
		if need -= int(pods.Room.Held); need > 0 {
			placed, why := free.place(pods, need)
			f.lacks(need-placed, name, why)
		}
	}
	return f
}

// largestFirst orders the workloads by the largest part of a node that one of their pods takes.
func largestFirst(space Space, parts int) []int {
	var largest []int64
	for _, node := range space.Nodes {
		if largest == nil {
			largest = make([]int64, len(node))
		}
		for column, amount := range node {
			largest[column] = max(largest[column], amount)
		}
	}
	order, sizes := make([]int, parts), make([]float64, parts)
	for i := range order {
		order[i] = i
	}
	for i, pods := range space.Pods {
		for column, amount := range pods.Requests[:min(len(pods.Requests), len(largest))] {
			sizes[i] = max(sizes[i], float64(amount)/float64(max(1, largest[column])))
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(sizes[b], sizes[a]) })
	return order
}

// freeSpace is what is left of a Space as pods are placed in it.
type freeSpace struct {
	// nodes holds the rows of Space.Nodes one after another, and used says on which of them pods have been placed.
	nodes  []int64
	used   []bool
	quotas []Quota
	// fits is reused for each workload.
	fits []int
}

func newFreeSpace(space Space) *freeSpace {
	return &freeSpace{slices.Concat(space.Nodes...), make([]bool, len(space.Nodes)), slices.Clone(space.Quotas), make([]int, len(space.Nodes))}
}

// place returns how many of the pods fit, and why no more do.
func (s *freeSpace) place(pods *PodSpace, count int) (placed int, why string) {
	placed = count
	limit := func(most int, bound string) {
		if most < placed {
			placed, why = most, bound
		}
	}
	limit(int(pods.Room.Free), cmp.Or(pods.Room.Bound, "it has no room"))
	for q, each := range pods.Quotas {
		if left := s.quotas[q].Left; each > 0 && left/each < int64(placed) {
			limit(int(left/each), "quota "+s.quotas[q].Name+" has too little left beside the other workloads")
		}
	}
	total := s.countFits(pods)
	limit(total, "the nodes have no room for it beside the other workloads")

	for q, each := range pods.Quotas {
		s.quotas[q].Left -= each * int64(placed)
	}
	s.spread(pods, placed, total)
	return placed, why
}

// countFits sets fits, and returns their sum.
func (s *freeSpace) countFits(pods *PodSpace) (total int) {
	for node, most := range pods.OnNode {
		fit := int64(most)
		if s.used[node] {
			for column, each := range pods.Requests {
				if each > 0 {
					fit = min(fit, s.nodes[node*len(pods.Requests)+column]/each)
				}
			}
		}
		s.fits[node] = int(max(0, fit))
		total += s.fits[node]
	}
	return total
}

// spread fills the emptiest nodes first, as the member's scheduler will. Packing the pods would promise the later
// workloads whole nodes that the earlier ones are about to break up.
func (s *freeSpace) spread(pods *PodSpace, count, total int) {
	left := count
	take := func(node, n int) {
		s.fits[node], s.used[node], left = s.fits[node]-n, true, left-n
		for column, each := range pods.Requests {
			s.nodes[node*len(pods.Requests)+column] -= each * int64(n)
		}
	}
	if count > len(s.fits) { // One at a time would be slow.
		for node, fit := range s.fits {
			take(node, fit*count/total)
		}
	}
	for left > 0 {
		take(slices.Index(s.fits, slices.Max(s.fits)), 1)
	}
}
