package scheduler

import (
	"fmt"
	"strconv"
	"strings"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// lineage is a workload's identity, with the marks of the earlier host objects that it took over.
type lineage struct {
	uid string
	// generation is the object's own, raised above every mark taken over, so that their writers freeze in turn.
	generation int64
	tookOver   map[string]int64
}

func lineageOf(w v1.Workload) lineage {
	l := lineage{uid: string(w.GetUID())}
	if marks := w.GetAnnotations()[v1.AnnotationTookOver]; marks != "" {
		l.tookOver = map[string]int64{}
		for mark := range strings.SplitSeq(marks, ",") {
			uid, number, _ := strings.Cut(strings.TrimSpace(mark), "/")
			if generation, err := strconv.ParseInt(number, 10, 62); err == nil {
				l.tookOver[uid] = max(l.tookOver[uid], generation)
				l.generation = max(l.generation, generation)
			}
		}
	}
	l.generation += w.GetGeneration()
	return l
}

func (l lineage) owns(c *Copy) bool {
	if c.HostUID == l.uid {
		return c.HostGeneration <= l.generation
	}
	highest, listed := l.tookOver[c.HostUID]
	return c.Adopting || listed && c.HostGeneration <= highest
}

// Owns reports whether the workload may change or delete the copy.
func Owns(w v1.Workload, c *Copy) bool { return lineageOf(w).owns(c) }

// inherits is true of a copy that was taken over from an earlier host object, and has not been written since.
func (p *plan) inherits(c *Copy) bool {
	return c.HostUID != string(p.Workload.GetUID()) || c.HostGeneration <= p.generation-p.Workload.GetGeneration()
}

// checkOwnership freezes the workload when another host object has written one of its copies. The freeze outlasts
// its cause: enough edits would otherwise lift a restored object's generation past the copy's.
func (p *plan) checkOwnership() {
	self := lineageOf(p.Workload)
	p.generation = self.generation
	tookOver := p.Workload.GetAnnotations()[v1.AnnotationTookOver]
	if frozen := p.last.Frozen; frozen != nil && frozen.TookOver == tookOver {
		p.frozen = frozen
		return
	}
	for i := range p.Members {
		m := &p.Members[i]
		if m.Contact != Answering || m.Copy == nil || self.owns(m.Copy) {
			continue
		}
		cause := "was written by another host object: this host was rebuilt, or another has taken over"
		if m.Copy.HostUID == self.uid {
			cause = "is newer than this object: this host was restored from a backup, or another has taken over"
		}
		p.frozen = &v1.Freeze{TookOver: tookOver, Message: fmt.Sprintf(
			"the copy in %s %s. Nothing is written until you run: shoal adopt %s -n %s",
			m.Cluster.Name, cause, p.Workload.GetName(), p.namespace)}
		return
	}
}
