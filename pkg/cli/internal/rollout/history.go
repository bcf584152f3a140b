package rollout

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/internal/kinds/reader"
	"shoal.dev/shoal/internal/podspec"
	"shoal.dev/shoal/internal/render"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/printer"
	"shoal.dev/shoal/pkg/cli/internal/status"
)

const annotationChangeCause = "kubernetes.io/change-cause"

// Revision is a template and its overrides, as the host keeps them.
type Revision struct {
	Number      int64                  `json:"revision"`
	Name        string                 `json:"name"`
	ChangeCause string                 `json:"changeCause,omitempty"`
	Template    corev1.PodTemplateSpec `json:"template"`
	Overrides   []v1.Override          `json:"overrides,omitempty"`
}

// History is a workload with its revisions, oldest first. `shoal rollout history` prints it as JSON or YAML.
type History struct {
	Workload  v1.Workload `json:"-"`
	Revisions []Revision  `json:"revisions"`
}

// ReadHistory reads the workload's revisions.
func ReadHistory(ctx context.Context, host client.Reader, w v1.Workload) (History, error) {
	var stored appsv1.ControllerRevisionList
	err := host.List(ctx, &stored, client.InNamespace(w.GetNamespace()), client.MatchingLabels{v1.LabelRevisionOf: string(w.GetUID())})
	if err != nil {
		return History{}, err
	}
	h := History{Workload: w, Revisions: make([]Revision, len(stored.Items))}
	for i, item := range stored.Items {
		revision, err := render.RevisionFrom(&item)
		if err != nil {
			return History{}, fmt.Errorf("%w; delete it", err)
		}
		h.Revisions[i] = Revision{item.Revision, item.Name, item.Annotations[annotationChangeCause], revision.Template, revision.Overrides}
	}
	slices.SortFunc(h.Revisions, func(a, b Revision) int { return cmp.Compare(a.Number, b.Number) })
	return h, nil
}

// Find returns a revision, or an error that lists those that exist.
func (h History) Find(number int64) (*Revision, error) {
	numbers := make([]string, len(h.Revisions))
	for i := range h.Revisions {
		if h.Revisions[i].Number == number {
			return &h.Revisions[i], nil
		}
		numbers[i] = strconv.FormatInt(h.Revisions[i].Number, 10)
	}
	if len(numbers) == 0 {
		return nil, h.noHistoryError()
	}
	return nil, fmt.Errorf("unable to find revision %d of %s; its revisions are %s", number, status.Ref(h.Workload), strings.Join(numbers, ", "))
}

func (h History) noHistoryError() error {
	return fmt.Errorf("no rollout history found for %s; the controller has not recorded a revision yet", status.Ref(h.Workload))
}

// Previous returns the revision that an undo restores. While a rollout is unfinished, that is the last good revision.
// Otherwise it is the newest revision that differs from the spec.
func (h History) Previous() (*Revision, error) {
	if len(h.Revisions) == 0 {
		return nil, h.noHistoryError()
	}
	workloadStatus := h.Workload.WorkloadStatus()
	for i := range h.Revisions {
		// A template that the controller has not seen yet is an unfinished rollout too.
		if r := &h.Revisions[i]; r.Name == workloadStatus.CurrentRevision && (workloadStatus.Rollout != nil || !h.matchesSpec(r)) {
			return r, nil
		}
	}
	for i := range slices.Backward(h.Revisions) {
		if r := &h.Revisions[i]; !h.matchesSpec(r) {
			return r, nil
		}
	}
	return nil, fmt.Errorf("%s has no earlier revision to go back to", status.Ref(h.Workload))
}

// matchesSpec reports whether the workload's spec describes the revision.
func (h History) matchesSpec(r *Revision) bool {
	spec := h.Workload.WorkloadSpec()
	return equality.Semantic.DeepEqual(spec.Template, r.Template) && equality.Semantic.DeepEqual(normalizeOverrides(spec.Overrides), normalizeOverrides(r.Overrides))
}

// normalizeOverrides makes overrides comparable. They hold raw JSON, whose keys may be in any order.
func normalizeOverrides(overrides []v1.Override) (values []any) {
	text, _ := json.Marshal(overrides)
	_ = json.Unmarshal(text, &values)
	return values
}

// CheckDependencies refuses a revision whose pods need an object that the host no longer has, such as a pruned ConfigMap.
// What the present template needs too makes no difference.
func (h History) CheckDependencies(ctx context.Context, host client.Reader, r *Revision) error {
	w := h.Workload
	present := podspec.Required(w, w.WorkloadSpec().Template)
	var missing []string
	for _, needed := range podspec.Required(w, r.Template) {
		absent, err := reader.IsAbsent(ctx, host, w.GetNamespace(), needed)
		if err != nil {
			return err
		}
		if absent && !slices.Contains(present, needed) {
			missing = append(missing, needed.String())
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("revision %d of %s needs %s, which the host no longer has\n"+
			"Create that again, or pass --force if every member still has it", r.Number, status.Ref(w), strings.Join(missing, " and "))
	}
	return nil
}

// Restore gives the workload the revision's template, overrides and change-cause. It is empty if the spec has them.
func (h History) Restore(r *Revision) Patch {
	if h.matchesSpec(r) {
		return Patch{}
	}
	operations := []jsonPatchOp{
		{"test", "/metadata/uid", h.Workload.GetUID()},
		{"add", "/spec/template", r.Template},
		// The API server drops a null, so this also removes overrides that the revision lacks.
		{"add", "/spec/overrides", r.Overrides},
	}
	const cause = "/metadata/annotations/kubernetes.io~1change-cause"
	switch annotations := h.Workload.GetAnnotations(); {
	case r.ChangeCause != "" && len(annotations) == 0:
		operations = append(operations, jsonPatchOp{"add", "/metadata/annotations", fields{annotationChangeCause: r.ChangeCause}})
	case r.ChangeCause != "":
		operations = append(operations, jsonPatchOp{"add", cause, r.ChangeCause})
	case annotations[annotationChangeCause] != "":
		operations = append(operations, jsonPatchOp{Op: "remove", Path: cause})
	}
	return encode(types.JSONPatchType, operations)
}

// Text lists the revisions.
func (h History) Text() (string, error) {
	if len(h.Revisions) == 0 {
		return "", h.noHistoryError()
	}
	var table printer.Table
	table.Row("REVISION", "STATE", "IMAGES", "CHANGE-CAUSE")
	for i := range h.Revisions {
		r := &h.Revisions[i]
		var images []string
		for _, c := range r.Template.Spec.Containers {
			images = append(images, c.Image)
		}
		table.Row(r.Number, h.state(r), util.JoinList(images, 2), cmp.Or(r.ChangeCause, "<none>"))
	}
	return table.String(), nil
}

func (h History) state(r *Revision) string {
	switch status := h.Workload.WorkloadStatus(); {
	case r.Name == status.UpdateRevision && status.Rollout != nil:
		return string(status.Rollout.Phase)
	case r.Name == status.UpdateRevision:
		return "Current"
	case r.Name == status.CurrentRevision:
		return "LastGood"
	}
	return "-"
}
