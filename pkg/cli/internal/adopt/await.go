package adopt

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/internal/ownership"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/status"
)

const pollInterval = 200 * time.Millisecond

// awaited is the wait for one plan.
type awaited struct {
	plan *Plan
	// left holds the objects that the controller has yet to take.
	left []live
}

// Await follows plans that were applied until the controller has taken their copies and dependencies, or ctx ends. It
// calls ended once for each.
func (a *Adopter) Await(ctx context.Context, plans []*Plan, ended func(*Plan, error)) {
	waits := make([]*awaited, len(plans))
	for i, p := range plans {
		waits[i] = &awaited{p, slices.Concat(p.copies, p.dependencies)}
	}
	_ = wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		waits = slices.DeleteFunc(waits, func(adoption *awaited) bool {
			done, err := a.look(ctx, adoption)
			interrupted := err != nil && ctx.Err() != nil
			if interrupted || err == nil && !done {
				return false
			}
			ended(adoption.plan, err)
			return true
		})
		return len(waits) == 0, nil
	})
	for _, adoption := range waits {
		ended(adoption.plan, fmt.Errorf("still waiting for %s", describeWait(adoption.plan.Workload, adoption.left)))
	}
}

// look ends an adoption by taking back the leave to adopt, which would hold for any object of these names that a
// member gets later.
func (a *Adopter) look(ctx context.Context, adoption *awaited) (done bool, err error) {
	w, err := a.reread(ctx, adoption.plan.Workload)
	if err != nil {
		return false, err
	}
	adoption.plan.Workload = w
	if ownership.IsFrozen(w) {
		return false, fmt.Errorf("it is frozen again: %s", w.WorkloadStatus().Frozen.Message)
	}
	adoption.left = slices.DeleteFunc(adoption.left, func(object live) bool { return taken(ctx, w, object) })
	done = len(adoption.left) == 0 && w.WorkloadStatus().Frozen == nil && status.Current(w)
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
	text := "the controller to take " + util.JoinList(names, mostShown)
	if stalled := status.Stalled(w.WorkloadStatus()); stalled != nil {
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
