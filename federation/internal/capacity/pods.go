package capacity

import (
	"hash/maphash"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/podspec"
)

// podKey stands in for a pod's namespace and name, which would take more memory than all the rest. The odds that
// any two of 150,000 pods share one are under one in a billion.
type podKey uint64

// pod is all that is kept of a pod that has not finished.
type pod struct {
	key podKey
	// footprint is nil once the pod is terminating, as its room then counts as free.
	footprint *footprint
	// detail is nil for a pod with nothing to tell.
	detail *podDetail
	node   nodeID
	// readyAt is when the pod became Ready, in Unix seconds, and zero while it is not.
	readyAt uint32
}

func (p pod) ready() bool       { return p.readyAt != 0 }
func (p pod) terminating() bool { return p.footprint == nil }
func (p pod) bound() bool       { return p.footprint != nil && p.node != noNode }
func (p pod) unbound() bool     { return p.footprint != nil && p.node == noNode }

// looksLike reports whether the analysis would treat both alike. It ignores a pod that has no node and nothing to tell.
func (p pod) looksLike(other pod) bool {
	if p.node != other.node || p.detail != other.detail {
		return false
	}
	return p.node == noNode && p.detail == nil || p.terminating() == other.terminating() && (p.terminating() || p.readyAt == other.readyAt)
}

// account holds one owner's pods and reservation. The pods of a namespace that have no WorkloadKey share an account.
type account struct {
	WorkloadKey
	pods           []pod
	bound, unbound int32
	reservation    *reservation
}

type podRef struct {
	account  *account
	position int32
	list     uint32
}

func (l *Cache) keyOf(namespace, name string) podKey {
	return podKey(maphash.Comparable(l.seed, [2]string{namespace, name}))
}

func ownerOf(object *corev1.Pod) WorkloadKey {
	ref := metav1.GetControllerOfNoCopy(object)
	if ref == nil || !strings.HasPrefix(ref.APIVersion, appsv1.GroupName+"/") {
		return WorkloadKey{Namespace: object.Namespace}
	}
	switch ref.Kind {
	case kinds.StatefulSet:
		return WorkloadKey{kinds.StatefulSet, object.Namespace, ref.Name}
	case kinds.ReplicaSet:
		if name, found := strings.CutSuffix(ref.Name, "-"+object.Labels[appsv1.DefaultDeploymentUniqueLabelKey]); found {
			return WorkloadKey{kinds.Deployment, object.Namespace, name}
		}
		return WorkloadKey{kinds.ReplicaSet, object.Namespace, ref.Name}
	default:
		return WorkloadKey{Namespace: object.Namespace}
	}
}

func (l *Cache) open(owner WorkloadKey) *account {
	a := l.owners[owner]
	if a == nil {
		a = &account{WorkloadKey: owner}
		l.owners[owner] = a
	}
	return a
}

func (l *Cache) closeIfEmpty(a *account) {
	if len(a.pods) == 0 && a.reservation == nil {
		delete(l.owners, a.WorkloadKey)
	}
}

func (l *Cache) index() map[podKey]podRef {
	if l.podIndex == nil {
		l.podIndex = map[podKey]podRef{}
		for _, a := range l.owners {
			for i, p := range a.pods {
				l.podIndex[p.key] = podRef{account: a, position: int32(i)}
			}
		}
	}
	return l.podIndex
}

func (l *Cache) putPod(object *corev1.Pod) {
	key, owner := l.keyOf(object.Namespace, object.Name), ownerOf(object)
	ref, found := l.index()[key]
	if phase := object.Status.Phase; phase == corev1.PodSucceeded || phase == corev1.PodFailed {
		if found && phase == corev1.PodFailed { // One that a list finds Failed may be of any age.
			l.noteRejection(owner, object)
		}
		l.removePod(key)
		return
	}
	if found && ref.account.WorkloadKey != owner {
		l.removePod(key)
		found = false
	}
	if !found {
		a := l.open(owner)
		ref = podRef{account: a, position: int32(len(a.pods))}
		a.pods = append(a.pods, pod{key: key, node: noNode})
	}
	ref.list = l.feeds[podFeed].list
	l.podIndex[key] = ref

	a := ref.account
	before, next := a.pods[ref.position], pod{key: key, node: noNode}
	if object.Spec.NodeName != "" {
		next.node = l.nodeNamed(object.Spec.NodeName)
	}
	if object.DeletionTimestamp == nil {
		next.footprint = newFootprint(object)
		if like, found := l.charges[owner.Namespace][next.footprint.key]; found {
			next.footprint = like.footprint
		}
	}
	if owner.Kind != "" {
		if ready := podspec.Condition(object, corev1.PodReady); ready.Status == corev1.ConditionTrue {
			next.readyAt = uint32(max(1, ready.LastTransitionTime.Unix()))
			if !before.ready() {
				l.noteReady(owner, object)
			}
		}
		next.detail = newPodDetail(object, owner, before.detail, before.ready(), l.now)
	}
	a.pods[ref.position] = next
	if !next.looksLike(before) {
		l.podsChanged(owner)
	}
	l.rebook(a, before, next)
}

func (l *Cache) removePod(key podKey) {
	ref, found := l.index()[key]
	if !found {
		return
	}
	a := ref.account
	before, last := a.pods[ref.position], len(a.pods)-1
	moved := l.podIndex[a.pods[last].key]
	moved.position = ref.position
	l.podIndex[a.pods[last].key] = moved
	delete(l.podIndex, key)
	a.pods[ref.position], a.pods[last] = a.pods[last], pod{}
	a.pods = a.pods[:last]
	if last < cap(a.pods)/4 {
		a.pods = append([]pod(nil), a.pods...)
	}

	gone := pod{node: noNode}
	if !gone.looksLike(before) {
		l.podsChanged(a.WorkloadKey)
	}
	l.rebook(a, before, gone)
	if before.terminating() && before.node != noNode {
		l.news.grew = true // The books had it as free already, but only now can a pod start there.
	}
	l.closeIfEmpty(a)
}

func (l *Cache) sweepPods() {
	for key, ref := range l.index() {
		if ref.list != l.feeds[podFeed].list {
			l.removePod(key)
		}
	}
}

// rebook replaces one state of a pod with the next in the books. The account's list of pods is already up to date.
func (l *Cache) rebook(a *account, before, next pod) {
	sameFootprint := before.footprint == next.footprint || !before.terminating() && !next.terminating() && before.footprint.key == next.footprint.key
	if sameFootprint && before.node == next.node {
		return
	}
	l.count(a, next, 1)
	l.count(a, before, -1)
	if !before.terminating() && (!sameFootprint || before.bound()) {
		l.roomGrew()
	}

	arrival := noNode
	if next.bound() && (!before.bound() || before.node != next.node) {
		arrival = next.node
	}
	if a.reservation != nil {
		l.realign(a.reservation, arrival)
	}
	if next.bound() {
		l.relieve(next.node)
	}
	if before.node != noNode {
		l.vacateIfUnused(before.node)
	}
}

func (l *Cache) count(a *account, p pod, sign int32) {
	if p.node != noNode {
		l.nodes[p.node].pods += sign
	}
	if p.bound() {
		a.bound += sign
		l.addTo(&l.requested, p.footprint.requests, sign)
	} else if p.unbound() {
		a.unbound += sign
	}
	l.bookPod(a, p, sign)
}

// bookPod adds the room that a pod takes, or with a sign of -1 takes it off.
func (l *Cache) bookPod(a *account, p pod, sign int32) {
	if p.terminating() {
		return
	}
	l.charge(a.Namespace, p.footprint, sign)
	if p.bound() {
		l.addLoad(&l.nodes[p.node].load, p.footprint, sign)
		l.addLoad(&l.whole, p.footprint, sign)
	}
}
