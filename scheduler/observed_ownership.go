package scheduler

import (
	"fmt"

	"shoal.dev/shoal/internal/ownership"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// checkOwnership freezes the workload when another host object has written one of its copies. The freeze stays after
// its cause has gone, because enough edits would otherwise lift a restored object's generation past the copy's.
func (p *observation) checkOwnership() {
	lineage := ownership.LineageOf(p.Workload)
	p.generation = lineage.Generation
	if p.frozen = ownership.ActiveFreeze(p.Workload, p.last); p.frozen != nil {
		return
	}
	for i := range p.Members {
		m := &p.Members[i]
		if m.Contact != Answering || m.Copy == nil {
			continue
		}
		sameUID := m.Copy.HostUID == string(p.Workload.GetUID())
		if lineage.Owns(m.Copy.HostUID, m.Copy.HostGeneration) || m.Copy.Adopting && !sameUID {
			continue
		}
		cause := "is managed by another Shoal installation, or by an earlier object of this name"
		if sameUID {
			cause = "is newer than this object: this host was restored from a backup, or another host has taken over"
		}
		p.frozen = &v1.Freeze{TookOver: p.Workload.GetAnnotations()[v1.AnnotationTookOver], Message: fmt.Sprintf(
			"the copy in %s %s. Nothing is written until you run: shoal adopt %s -n %s",
			m.Cluster.Name, cause, p.Workload.GetName(), p.namespace)}
		return
	}
}

// inherited is true of a copy that was taken over from an earlier host object, and has not been written since.
func (p *observation) inherited(c *Copy) bool {
	return c.HostUID != string(p.Workload.GetUID()) || c.HostGeneration <= p.generation-p.Workload.GetGeneration()
}
