package dependency

import (
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"shoal.dev/shoal/federation/internal/capacity"
)

// kindIndex holds the entries for one kind in one namespace of a member.
type kindIndex struct {
	entries map[string]*entry // by name
	// cache is nil until it is first needed.
	cache    *metadataCache
	resource schema.GroupVersionResource
	// unneededSince holds, for each marked object without an entry, when its grace period began.
	unneededSince map[string]time.Time
	// removing names the object that the garbage collector is removing now.
	removing string
}

func (x *kindIndex) stopCache() {
	if x.cache != nil {
		x.cache.stop()
	}
}

// entry is one object in one member, with the needs for it.
type entry struct {
	needs map[capacity.WorkloadKey]*need
	// pullSecrets is set only for a ServiceAccount.
	pullSecrets []string
	// history needs no lock, because only the reconcile of this entry uses it.
	history history
}

// need is one workload's need for one object in one member. When its usage changes it is replaced, so that a reconcile
// that began before the change cannot mark it as reconciled.
type need struct {
	ref
	usage
	owner      *memberDeclaration
	since      time.Time
	reconciled bool
	result
}

// entry returns nil if no workload needs the object.
func (w *clusterWorker) entry(key objectKey) *entry {
	if index := w.index[key.namespace][key.kind]; index != nil {
		return index.entries[key.name]
	}
	return nil
}

func (w *clusterWorker) indexFor(namespace string, kind schema.GroupKind) *kindIndex {
	if w.index[namespace] == nil {
		w.index[namespace] = map[schema.GroupKind]*kindIndex{}
	}
	if w.index[namespace][kind] == nil {
		w.index[namespace][kind] = &kindIndex{entries: map[string]*entry{}, unneededSince: map[string]time.Time{}}
	}
	return w.index[namespace][kind]
}

func (w *clusterWorker) enqueueKind(namespace string, kind schema.GroupKind) {
	if index := w.index[namespace][kind]; index != nil {
		for name := range index.entries {
			w.objects.queue.Add(objectKey{namespace, ref{kind, name}})
		}
	}
}

func (w *clusterWorker) addNeed(n *need) {
	workload := n.owner.workload
	index := w.indexFor(workload.Namespace, n.kind)
	if index.entries[n.name] == nil {
		index.entries[n.name] = &entry{needs: map[capacity.WorkloadKey]*need{}}
	}
	index.entries[n.name].needs[workload] = n
	delete(index.unneededSince, n.name)
	w.objects.queue.Add(objectKey{workload.Namespace, n.ref})
}

func (w *clusterWorker) removeNeed(n *need) {
	workload := n.owner.workload
	index := w.indexFor(workload.Namespace, n.kind)
	e := index.entries[n.name]
	delete(e.needs, workload)
	if len(e.needs) == 0 {
		delete(index.entries, n.name)
		index.unneededSince[n.name] = time.Now()
	} else if n.overridesDigest != "" {
		w.objects.queue.Add(objectKey{workload.Namespace, n.ref})
	}
	w.garbage.backoff.Forget(workload.Namespace)
	w.garbage.queue.AddAfter(workload.Namespace, gracePeriod)
}

// withdrawWrites stops writing until each workload has declared again. Another host may take a workload over while the
// member cannot be read, even if the connection lasts.
func (w *clusterWorker) withdrawWrites() {
	for _, byKind := range w.index {
		for _, index := range byKind {
			for _, e := range index.entries {
				for _, n := range e.needs {
					n.owner.connection = nil
				}
			}
		}
	}
}
