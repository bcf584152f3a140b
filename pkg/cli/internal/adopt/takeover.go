package adopt

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"shoal.dev/shoal/internal/ownership"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// lastWriter says which host object wrote a copy last.
func (o memberObject) lastWriter() (uid string, generation int64) {
	annotations := o.GetAnnotations()
	generation, _ = strconv.ParseInt(annotations[v1.AnnotationHostGeneration], 10, 64)
	return annotations[v1.AnnotationHostUID], generation
}

// tookOver reads a workload's annotation: the highest generation for each UID, and of them all.
func tookOver(w v1.Workload) (marks map[string]int64, highest int64) {
	lineage := ownership.LineageOf(w)
	return lineage.TookOver(), lineage.Generation - w.GetGeneration()
}

// hasWritten reports whether the workload has written the copy since its last takeover.
func hasWritten(w v1.Workload, c memberObject) bool {
	_, highest := tookOver(w)
	uid, generation := c.lastWriter()
	return c.isManaged() && uid == string(w.GetUID()) && generation > highest && generation <= highest+w.GetGeneration()
}

// nextTookOver returns the value of shoal.dev/took-over that lets the workload write the copies. The entry for its own
// UID makes the value a new one, and lifts its generation above that of any other object restored from the same backup.
func nextTookOver(w v1.Workload, copies []memberObject) string {
	marks, highest := tookOver(w)
	highest += w.GetGeneration()
	for _, c := range copies {
		if c.isManaged() {
			uid, generation := c.lastWriter()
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
	if slices.ContainsFunc(p.copies, func(c memberObject) bool { return !c.isManaged() }) {
		annotations[v1.AnnotationAdopt] = "true"
	}
	if ownership.IsFrozen(p.Workload) || slices.ContainsFunc(p.copies, func(c memberObject) bool { return c.isManaged() && !hasWritten(p.Workload, c) }) {
		annotations[v1.AnnotationTookOver] = nextTookOver(p.Workload, p.copies)
	}
	return annotations
}

// annotated is the workload as it is written to the host.
func (p *Plan) annotated() v1.Workload {
	w := p.Workload.DeepCopyObject().(v1.Workload)
	w.SetAnnotations(labels.Merge(w.GetAnnotations(), p.annotations()))
	return w
}
