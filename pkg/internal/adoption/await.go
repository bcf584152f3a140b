package adoption

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/internal/fleetview"
	"shoal.dev/shoal/pkg/internal/layout"
)

const pollInterval = 200 * time.Millisecond

// vigil is the wait for one plan.
type vigil struct {
	plan *Plan
	// left holds the objects that the controller has yet to take.
	left []live
}

// Await follows plans that were applied until the controller has taken their copies and dependencies, or ctx ends. It
// calls ended once for each.
func (a *Adopter) Await(ctx context.Context, plans []*Plan, ended func(*Plan, error)) {
	vigils := make([]*vigil, len(plans))
	for i, p := range plans {
		vigils[i] = &vigil{p, slices.Concat(p.copies, p.dependencies)}
	}
	_ = wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		vigils = slices.DeleteFunc(vigils, func(v *vigil) bool {
			done, err := a.look(ctx, v)
			if err != nil && ctx.Err() != nil || err == nil && !done {
				return false
			}
			ended(v.plan, err)
			return true
		})
		return len(vigils) == 0, nil
	})
	for _, v := range vigils {
		ended(v.plan, fmt.Errorf("still waiting for %s", describeWait(v.plan.Workload, v.left)))
	}
}

// look ends an adoption by taking back the leave to adopt, which would hold for any object of these names that a
// member gets later.
func (a *Adopter) look(ctx context.Context, v *vigil) (done bool, err error) {
	w, err := a.reread(ctx, v.plan.Workload)
	if err != nil {
		return false, err
	}
	v.plan.Workload = w
	if frozen(w) {
		return false, fmt.Errorf("it is frozen again: %s", w.WorkloadStatus().Frozen.Message)
	}
	v.left = slices.DeleteFunc(v.left, func(object live) bool { return taken(ctx, w, object) })
	done = len(v.left) == 0 && w.WorkloadStatus().Frozen == nil && fleetview.Current(w)
	if !done || !startedHere(w) {
		return done, nil
	}
	patch := fields{"metadata": fields{"annotations": fields{v1.AnnotationAdopt: nil}}}
	return true, a.Host.Patch(ctx, w, client.RawPatch(types.MergePatchType, encode(patch)), client.FieldOwner(fieldManager))
}

func taken(ctx context.Context, w v1.Workload, object live) bool {
	now, err := object.in.get(ctx, object.GetNamespace(), refTo(object.Unstructured))
	switch {
	case err != nil || now == nil:
		return err == nil
	case "Fleet"+object.GetKind() == w.WorkloadKind():
		return wrote(w, live{now, object.in})
	}
	return live{now, object.in}.marked()
}

func describeWait(w v1.Workload, left []live) string {
	if len(left) == 0 {
		return "the controller to report on it"
	}
	names := make([]string, len(left))
	for i, object := range left {
		names[i] = object.String()
	}
	text := "the controller to take " + layout.List(names, mostShown)
	if stalled := meta.FindStatusCondition(w.WorkloadStatus().Conditions, v1.ConditionStalled); stalled != nil && stalled.Status == metav1.ConditionTrue {
		text += "\nIt is stalled: " + stalled.Message
	}
	return text
}

// startedHere is true while a workload has the annotation shoal.dev/adopt from this command, and not from its manifest.
func startedHere(w v1.Workload) (here bool) {
	for _, entry := range w.GetManagedFields() {
		if entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:`+v1.AnnotationAdopt+`"`)) {
			if entry.Manager != fieldManager {
				return false
			}
			here = true
		}
	}
	return here
}
