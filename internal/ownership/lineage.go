// Package ownership says which objects in a member belong to which host object.
package ownership

import (
	"maps"
	"strconv"
	"strings"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// Lineage is a workload's identity, with the marks of the earlier host objects that it took over.
type Lineage struct {
	// Generation is the object's own generation plus the highest one that it took over. An earlier host object that
	// still runs therefore sees a newer mark on the copies, and freezes.
	Generation int64
	uid        string
	tookOver   map[string]int64
}

// LineageOf reads a workload's UID, its generation and its annotation shoal.dev/took-over.
func LineageOf(w v1.Workload) Lineage {
	l := Lineage{uid: string(w.GetUID())}
	if marks := w.GetAnnotations()[v1.AnnotationTookOver]; marks != "" {
		l.tookOver = map[string]int64{}
		for mark := range strings.SplitSeq(marks, ",") {
			uid, number, _ := strings.Cut(strings.TrimSpace(mark), "/")
			// 62 bits leave room for the sum below.
			if generation, err := strconv.ParseInt(number, 10, 62); err == nil {
				l.tookOver[uid] = max(l.tookOver[uid], generation)
				l.Generation = max(l.Generation, generation)
			}
		}
	}
	l.Generation += w.GetGeneration()
	return l
}

// TookOver returns a new map of the highest generation taken over from each UID.
func (l Lineage) TookOver() map[string]int64 {
	marks := map[string]int64{}
	maps.Copy(marks, l.tookOver)
	return marks
}

// Owns reports whether the workload may change or delete a copy with these marks.
func (l Lineage) Owns(hostUID string, hostGeneration int64) bool {
	if hostUID == l.uid {
		return hostGeneration <= l.Generation
	}
	highest, listed := l.tookOver[hostUID]
	return listed && hostGeneration <= highest
}
