package adopt

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"shoal.dev/shoal/internal/ownership"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// mark says which host object wrote a copy last.
func (l live) mark() (uid string, generation int64) {
	annotations := l.GetAnnotations()
	generation, _ = strconv.ParseInt(annotations[v1.AnnotationHostGeneration], 10, 64)
	return annotations[v1.AnnotationHostUID], generation
}

// tookOver reads a workload's annotation: the highest generation for each UID, and of them all.
func tookOver(w v1.Workload) (marks map[string]int64, highest int64) {
	lineage := ownership.LineageOf(w)
	return lineage.TookOver(), lineage.Generation - w.GetGeneration()
}

// wrote is true of a copy that the workload has written since it last took any over.
func wrote(w v1.Workload, c live) bool {
	_, highest := tookOver(w)
	uid, generation := c.mark()
	return c.marked() && uid == string(w.GetUID()) && generation > highest && generation <= highest+w.GetGeneration()
}

// succession returns the value of shoal.dev/took-over that lets the workload write the copies. The entry for its own
// UID makes the value a new one, and lifts its generation above that of any twin restored from the same backup.
func succession(w v1.Workload, copies []live) string {
	marks, highest := tookOver(w)
	highest += w.GetGeneration()
	for _, c := range copies {
		if c.marked() {
			uid, generation := c.mark()
			marks[uid] = max(marks[uid], generation)
			highest = max(highest, generation)
		}
	}
	if own := string(w.GetUID()); own != "" {
		marks[own] = highest
	}
	var entries []string
	for _, uid := range slices.Sorted(maps.Keys(marks)) {
		entries = append(entries, fmt.Sprintf("%s/%d", uid, marks[uid]))
	}
	return strings.Join(entries, ",")
}

// annotations returns what tells the controller to take the copies.
func (p *Plan) annotations() map[string]string {
	annotations := map[string]string{}
	if slices.ContainsFunc(p.copies, func(c live) bool { return !c.marked() }) {
		annotations[v1.AnnotationAdopt] = "true"
	}
	if ownership.IsFrozen(p.Workload) || slices.ContainsFunc(p.copies, func(c live) bool { return c.marked() && !wrote(p.Workload, c) }) {
		annotations[v1.AnnotationTookOver] = succession(p.Workload, p.copies)
	}
	return annotations
}

// annotated is the workload as it is written to the host.
func (p *Plan) annotated() v1.Workload {
	w := p.Workload.DeepCopyObject().(v1.Workload)
	w.SetAnnotations(union(w.GetAnnotations(), p.annotations()))
	return w
}
