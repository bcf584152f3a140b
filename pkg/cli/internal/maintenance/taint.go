// Package maintenance takes members out of service, and puts them back.
package maintenance

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// Taint is one of Shoal's own taints.
type Taint struct {
	// Verb is the command that adds it.
	Verb   string
	key    string
	effect corev1.TaintEffect
	value  string
}

// These are Shoal's taints, from the least to the most disruptive.
var (
	Cordon = Taint{"cordon", v1.TaintCordoned, corev1.TaintEffectNoSchedule, ""}
	Drain  = Taint{"drain", v1.TaintDrained, corev1.TaintEffectNoExecute, ""}
	Fence  = Taint{"fence", v1.TaintFenced, corev1.TaintEffectNoExecute, ""}
	Taints = []Taint{Cordon, Drain, Fence}
)

// Forced returns the taint in the form that no workload can tolerate.
func (t Taint) Forced() Taint {
	t.value = v1.TaintValueForced
	return t
}

// String is the state that the taint stands for, such as "cordoned".
func (t Taint) String() string { return strings.TrimPrefix(t.key, v1.GroupVersion.Group+"/") }

// Spec is the taint as a MemberCluster holds it.
func (t Taint) Spec() corev1.Taint { return corev1.Taint{Key: t.key, Value: t.value, Effect: t.effect} }

// On reports whether the member has the taint. A forced taint counts as the plain one too.
func (t Taint) On(member *v1.MemberCluster) bool {
	return slices.ContainsFunc(member.Spec.Taints, func(has corev1.Taint) bool {
		return has.Key == t.key && has.Effect == t.effect && (t.value == "" || has.Value == t.value)
	})
}

// Add gives the member the taint, and brings member up to date.
func (t Taint) Add(ctx context.Context, host client.Client, member *v1.MemberCluster) (changed bool, err error) {
	return editTaints(ctx, host, member, func() { t.PutOn(member) })
}

// PutOn is Add for an object in memory.
func (t Taint) PutOn(member *v1.MemberCluster) {
	if !t.On(member) {
		taint := t.Spec()
		taint.TimeAdded = new(metav1.Now())
		member.Spec.Taints = append(t.without(member.Spec.Taints), taint)
	}
}

// Remove takes the taint off the member, whatever its effect, and brings member up to date.
func (t Taint) Remove(ctx context.Context, host client.Client, member *v1.MemberCluster) (changed bool, err error) {
	return editTaints(ctx, host, member, func() { member.Spec.Taints = t.without(member.Spec.Taints) })
}

func (t Taint) without(taints []corev1.Taint) []corev1.Taint {
	return slices.DeleteFunc(taints, func(has corev1.Taint) bool { return has.Key == t.key })
}

// editTaints uses optimistic locking, because a patch replaces the whole list and would drop a taint that was added
// meanwhile.
func editTaints(ctx context.Context, host client.Client, member *v1.MemberCluster, edit func()) (changed bool, err error) {
	backoff := retry.DefaultRetry
	backoff.Steps = 20
	err = retry.RetryOnConflict(backoff, func() error {
		var before v1.MemberCluster
		if err := host.Get(ctx, client.ObjectKeyFromObject(member), &before); err != nil {
			return err
		}
		before.DeepCopyInto(member)
		edit()
		changed = !equality.Semantic.DeepEqual(before.Spec.Taints, member.Spec.Taints)
		if !changed {
			return nil
		}
		return host.Patch(ctx, member, client.MergeFromWithOptions(&before, client.MergeFromWithOptimisticLock{}))
	})
	return changed, err
}
