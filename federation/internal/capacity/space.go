package capacity

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"shoal.dev/shoal/scheduler"
)

// Space measures the member for several workloads of one namespace, so that they can be fitted together. The room of
// a query without Requirements is left unknown.
func (c *Cache) Space(queries []Query) scheduler.Space {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.unknown() != "" {
		return scheduler.Space{}
	}
	c.retryQueued()
	resolved := make([]*resolvedQuery, len(queries))
	var resources []corev1.ResourceName
	for i, q := range queries {
		if q.Requirements == nil {
			continue
		}
		if rq := c.resolve(q); rq.unknown == "" {
			resolved[i] = rq
			defer c.excludeOwnUsage(rq)()
			for _, each := range rq.requests {
				resources = append(resources, each.name)
			}
		}
	}
	slices.Sort(resources)
	resources = slices.Compact(resources)

	space := scheduler.Space{Pods: make([]scheduler.PodSpace, len(queries))}
	for i, rq := range resolved {
		if rq != nil {
			space.Pods[i] = c.podSpace(rq, queries[i], resources)
			c.addFree(&space, rq, queries[i], resources)
			c.addQuotas(&space, i, rq)
		}
	}
	return space
}

func (c *Cache) podSpace(rq *resolvedQuery, q Query, resources []corev1.ResourceName) scheduler.PodSpace {
	pods := scheduler.PodSpace{Room: scheduler.Room{Known: true, Held: c.held(rq)}}
	for _, name := range resources {
		pods.Requests = append(pods.Requests, rq.requests.of(name))
	}
	var free int32
	var bound string
	if q.Autoscaling != nil {
		free, bound = c.roomWithinLimits(rq.admittedPod, q.Autoscaling.Limits)
		pods.OnNode = []int32{free}
	} else {
		pods.OnNode = make([]int32, len(c.nodes))
		scan := c.scanNodes(rq, unbounded+1, pods.OnNode)
		free, bound, pods.NoUsableNode = scan.free, scan.explain(rq.admittedPod), scan.filterResults[usable] == 0
	}
	if pods.Room.Free, pods.Room.Bound = c.admissible(rq.admittedPod); free < pods.Room.Free {
		pods.Room.Free, pods.Room.Bound = free, bound
	}
	return pods
}

// addFree raises the nodes' free amounts to what these pods could have, which is more if they preempt others.
func (c *Cache) addFree(space *scheduler.Space, rq *resolvedQuery, q Query, resources []corev1.ResourceName) {
	if space.Nodes == nil {
		nodes := len(c.nodes)
		if q.Autoscaling != nil {
			nodes = 1
		}
		space.Nodes = slices.Collect(slices.Chunk(make([]int64, nodes*len(resources)), len(resources)))
	}
	for i, name := range resources {
		if q.Autoscaling != nil {
			left, _ := c.leftWithinLimits(rq.admittedPod, name, q.Autoscaling.Limits)
			space.Nodes[0][i] = max(space.Nodes[0][i], left.value)
			continue
		}
		column := c.column(name)
		for id := range c.nodes {
			space.Nodes[id][i] = max(space.Nodes[id][i], c.nodes[id].freeFor(rq.admittedPod, name, column))
		}
	}
}

// addQuotas lists the namespace's limits, unless that has been done, and says what one of these pods takes of each.
func (c *Cache) addQuotas(space *scheduler.Space, index int, rq *resolvedQuery) {
	namespace, listed := rq.requirements.namespace, space.Quotas != nil
	for _, e := range c.quotas[namespace] {
		for _, limit := range e.summary.Limits {
			if !listed {
				space.Quotas = append(space.Quotas, scheduler.Quota{Name: e.name, Left: c.quotaLeft(namespace, e.summary, limit).value})
			}
			var each int64
			if e.summary.covers(rq.podResources) {
				each = limit.takenBy(rq.podResources)
			}
			space.Pods[index].Quotas = append(space.Pods[index].Quotas, each)
		}
	}
}
