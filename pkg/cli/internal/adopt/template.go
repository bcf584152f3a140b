package adopt

import (
	"context"
	"fmt"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/render"
	"shoal.dev/shoal/internal/render/jsontree"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// checkCopies refuses what no spec could adopt.
func checkCopies(ctx context.Context, p *Plan) error {
	for _, c := range p.copies {
		if c.in.Spec.Suspend {
			p.refuse("%s cannot be written, for that member is suspended; set its spec.suspend to false, or leave it out with --from", c)
		}
		if jsontree.Map(c.Object, "spec")["paused"] == true && !c.marked() {
			p.refuse("%s is paused, and would take no later template; first run in the member:\n  kubectl -n %s rollout resume deployment %s",
				c, c.GetNamespace(), c.GetName())
		}
	}
	if p.Workload.WorkloadKind() == v1.KindFleetStatefulSet {
		p.checkOrdinals()
	}
	return p.checkManagers(ctx)
}

// trial is what applying a workload would do to its copies.
type trial struct {
	// restarts says which pods would be replaced, and why.
	restarts []string
	// changes are those that leave the pods alone, and extras what the members have beyond the template.
	changes, extras []string
}

// planTemplate keeps the host's template if no pod would restart, and otherwise takes that of the copies, if it may.
func (a *Adopter) planTemplate(ctx context.Context, p *Plan) error {
	var t trial
	var err error
	if p.stored != nil {
		t, err = tryOut(ctx, p.Workload, p.copies)
	}
	if p.stored == nil || a.TakeLive && (err != nil || len(t.restarts)+len(t.extras) > 0) {
		var described v1.Workload
		if described, err = p.describeCopies(); err != nil || !p.pending() {
			return err
		}
		if p.stored == nil {
			p.Workload = described
			takeLayout(described, p.copies)
			if slices.ContainsFunc(p.copies, live.marked) {
				p.warn("it is rebuilt from its copies, so it has no tiers, bounds, standby, spread or rollout stages until its manifest is applied")
			}
		} else {
			takeTemplate(p.Workload, described)
			p.change("the host's template and overrides become those that run")
		}
		t, err = tryOut(ctx, p.Workload, p.copies)
	}
	if err != nil {
		return err
	}
	p.Changes = append(p.Changes, t.changes...)
	p.Warnings = append(p.Warnings, t.extras...)
	if len(t.restarts) == 0 {
		return nil
	}
	message := "pods would restart (running -> host):\n" + strings.Join(t.restarts, "\n")
	if p.stored != nil && !a.TakeLive {
		message += fmt.Sprintf("\nThe host asks for %s; the members run %s\n"+
			"Make the host's spec match, or pass --take-live to have that done; a change can be rolled out afterwards",
			util.Pluralize(ptr.Deref(p.stored.WorkloadSpec().Replicas, 1), "replica"), describeLayout(p.copies))
	}
	p.refuse("%s", message)
	return nil
}

// tryOut asks each member, by a dry run, for only it knows its defaults, its webhooks and who owns which field.
func tryOut(ctx context.Context, w v1.Workload, copies []live) (t trial, err error) {
	var restarts, changes, extras byMembers
	for _, c := range copies {
		base, err := render.NewBase(w, render.RevisionOf(w), c.in.MemberCluster)
		if err != nil {
			return t, fmt.Errorf("in %s: %w", c.in.Name, err)
		}
		after := base.Object()
		keepCounts(after, c)
		if err := c.in.client.Apply(ctx, client.ApplyConfigurationFromUnstructured(after),
			client.FieldOwner(v1.FieldManager), client.ForceOwnership, client.DryRunAll); err != nil {
			return t, fmt.Errorf("the copy would be refused %w", c.in.blame(err))
		}
		for _, d := range jsontree.Differences(settings(c.Unstructured), settings(after)) {
			if d.Under("spec.template") {
				restarts.add(describeDifference(d), c)
			} else {
				changes.add(describeDifference(d), c)
			}
		}
		if held := heldBack(c); held > spared(w, c) {
			restarts.add(fmt.Sprintf("spec.updateStrategy keeps %s on an older template; finish that update first", util.Pluralize(held, "pod")), c)
		}
		// Both have been rendered before.
		has, _ := essence(c.Unstructured)
		gets, _ := rendered(w, c.in.MemberCluster)
		for _, d := range jsontree.Differences(has, gets) {
			if d.To == nil && d.Under("spec.template") && !c.marked() {
				extras.add(d.Path, c)
			}
		}
	}
	t.restarts = restarts.lines("  %s: %s")
	t.changes = changes.lines("in %s: %s")
	t.extras = extras.lines("%s will keep %s, which the host's template lacks; other members will not have it")
	return t, nil
}

// keepCounts leaves to the copy what the controller sets step by step.
func keepCounts(manifest *unstructured.Unstructured, c live) {
	spec := jsontree.Map(manifest.Object, "spec")
	spec["replicas"] = int64(c.replicas())
	if c.GetKind() == kinds.StatefulSet {
		spec["ordinals"] = fields{"start": int64(c.ordinals().Start)}
	}
	manifest.SetUID(c.GetUID())
}

// settings is what an operator may have set in a native object, counts aside.
func settings(native *unstructured.Unstructured) fields {
	object := native.DeepCopy().Object
	delete(jsontree.Map(object, "spec"), "ordinals")
	delete(jsontree.Map(object, "spec"), "replicas")
	metadata := jsontree.Map(withoutMarks(object), "metadata")
	delete(jsontree.Map(metadata, "annotations"), corev1.LastAppliedConfigAnnotation)
	return fields{"metadata": fields{"labels": metadata["labels"], "annotations": metadata["annotations"]}, "spec": object["spec"]}
}

// heldBack counts a set's lowest pods that only its update strategy may keep from being replaced.
func heldBack(c live) int32 {
	switch {
	case c.GetKind() != kinds.StatefulSet || c.number("status", "updatedReplicas") >= c.number("status", "replicas"):
		return 0
	case jsontree.Map(c.Object, "spec", "updateStrategy")["type"] == string(appsv1.OnDeleteStatefulSetStrategyType):
		return c.replicas()
	}
	return min(c.replicas(), c.number("spec", "updateStrategy", "rollingUpdate", "partition"))
}

// spared counts a copy's lowest pods that the workload's update strategy leaves alone.
func spared(w v1.Workload, c live) int32 {
	set, ok := w.(*v1.FleetStatefulSet)
	if !ok || set.Spec.UpdateStrategy.Type == appsv1.OnDeleteStatefulSetStrategyType {
		return c.replicas()
	}
	partition := ptr.Deref(ptr.Deref(set.Spec.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{}).Partition, 0)
	return max(0, ptr.Deref(set.Spec.Ordinals, appsv1.StatefulSetOrdinals{}).Start+partition-c.ordinals().Start)
}
