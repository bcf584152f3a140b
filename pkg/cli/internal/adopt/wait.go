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

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/ownership"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/status"
)

const pollInterval = 200 * time.Millisecond

// pendingAdoption is a plan that was applied, and that the controller has yet to complete.
type pendingAdoption struct {
	plan *Plan
	// remaining holds the objects that the controller has yet to take.
	remaining []memberObject
}

// Await follows plans that were applied until the controller has taken their copies and dependencies, or ctx ends. It
// calls ended once for each.
func (a *Adopter) Await(ctx context.Context, plans []*Plan, ended func(*Plan, error)) {
	waits := make([]*pendingAdoption, len(plans))
	for i, p := range plans {
		waits[i] = &pendingAdoption{p, slices.Concat(p.copies, p.dependencies)}
	}
	_ = wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		waits = slices.DeleteFunc(waits, func(adoption *pendingAdoption) bool {
			done, err := a.poll(ctx, adoption)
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
		ended(adoption.plan, fmt.Errorf("still waiting for %s", describeWait(adoption.plan.Workload, adoption.remaining)))
	}
}

// poll reports whether an adoption is done, and then removes the annotation shoal.dev/adopt. Otherwise the controller
// would also adopt any object of the same name that appears in a member later.
func (a *Adopter) poll(ctx context.Context, adoption *pendingAdoption) (done bool, err error) {
	w, err := a.reread(ctx, adoption.plan.Workload)
	if err != nil {
		return false, err
	}
	adoption.plan.Workload = w
	if ownership.IsFrozen(w) {
		return false, fmt.Errorf("it is frozen again: %s", w.WorkloadStatus().Frozen.Message)
	}
	adoption.remaining = slices.DeleteFunc(adoption.remaining, func(object memberObject) bool { return taken(ctx, w, object) })
	done = len(adoption.remaining) == 0 && w.WorkloadStatus().Frozen == nil && status.Current(w) && hasJoined(w)
	if !done || !annotatedByCommand(w) {
		return done, nil
	}
	patch := fields{"metadata": fields{"annotations": fields{v1.AnnotationAdopt: nil}}}
	return true, a.Host.Patch(ctx, w, client.RawPatch(types.MergePatchType, encode(patch)), client.FieldOwner(fieldManager))
}

// hasJoined is true once the workload follows its application, if it has one. A new label does not change the generation.
func hasJoined(w v1.Workload) bool {
	name, reported := kinds.ApplicationOf(w), w.WorkloadStatus()
	return name == "" || reported.Application != nil && reported.Application.Name == name && !kinds.LeftByApplication(reported)
}

func taken(ctx context.Context, w v1.Workload, object memberObject) bool {
	now, err := object.member.get(ctx, object.GetNamespace(), refTo(object.Unstructured))
	switch {
	case err != nil || now == nil:
		return err == nil
	case object.GetKind() == kinds.Of(w).NativeName:
		return hasWritten(w, memberObject{now, object.member})
	}
	return memberObject{now, object.member}.isManaged()
}

func describeWait(w v1.Workload, remaining []memberObject) string {
	if len(remaining) == 0 && !hasJoined(w) {
		return fmt.Sprintf("it to follow its application; see 'shoal status application/%s -n %s'", kinds.ApplicationOf(w), w.GetNamespace())
	}
	if len(remaining) == 0 {
		return "the controller to report on it"
	}
	names := make([]string, len(remaining))
	for i, object := range remaining {
		names[i] = object.String()
	}
	text := "the controller to take " + util.JoinList(names, maxListed)
	if stalled := status.Stalled(w.WorkloadStatus()); stalled != nil {
		text += "\nIt is stalled: " + stalled.Message
	}
	return text
}

// annotatedByCommand is true while a workload has the annotation shoal.dev/adopt from this command, and not from its manifest.
func annotatedByCommand(w v1.Workload) (here bool) {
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
