// Package maintenance takes members out of service, and puts them back.
package maintenance

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// Mark is one of Shoal's own taints.
type Mark struct {
	// Verb is the command that sets it.
	Verb   string
	key    string
	effect corev1.TaintEffect
}

// The marks, mildest first.
var (
	Cordon = Mark{"cordon", v1.TaintCordoned, corev1.TaintEffectNoSchedule}
	Drain  = Mark{"drain", v1.TaintDrained, corev1.TaintEffectNoExecute}
	Fence  = Mark{"fence", v1.TaintFenced, corev1.TaintEffectNoExecute}
	Marks  = []Mark{Cordon, Drain, Fence}
)

// String is the state that the mark stands for, such as "cordoned".
func (m Mark) String() string { return strings.TrimPrefix(m.key, v1.GroupVersion.Group+"/") }

// Taint is the mark as a MemberCluster holds it.
func (m Mark) Taint() corev1.Taint { return corev1.Taint{Key: m.key, Effect: m.effect} }

// On reports whether the member has the mark.
func (m Mark) On(member *v1.MemberCluster) bool {
	return slices.ContainsFunc(member.Spec.Taints, func(t corev1.Taint) bool { return t.Key == m.key && t.Effect == m.effect })
}

// Set puts the mark on the member or takes it off, and brings member up to date.
func (m Mark) Set(ctx context.Context, host client.Client, member *v1.MemberCluster, on bool) (changed bool, err error) {
	// The taints are patched as one list, so without the lock one that was added meanwhile would be lost.
	backoff := retry.DefaultRetry
	backoff.Steps = 20
	err = retry.RetryOnConflict(backoff, func() error {
		var before v1.MemberCluster
		if err := host.Get(ctx, client.ObjectKeyFromObject(member), &before); err != nil {
			return err
		}
		before.DeepCopyInto(member)
		taints := slices.DeleteFunc(slices.Clone(before.Spec.Taints), func(t corev1.Taint) bool { return t.Key == m.key })
		changed = on && !m.On(member) || !on && len(taints) < len(before.Spec.Taints)
		if !changed {
			return nil
		}
		if on {
			taint := m.Taint()
			taint.TimeAdded = new(metav1.Now())
			taints = append(taints, taint)
		}
		member.Spec.Taints = taints
		return host.Patch(ctx, member, client.MergeFromWithOptions(&before, client.MergeFromWithOptimisticLock{}))
	})
	return changed, err
}
