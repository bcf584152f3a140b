package migration

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"shoal.dev/shoal/federation/internal/controller/migration/move"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

// moveOf returns a move from east that has done the steps. With Undoing, it has timed out.
func moveOf(steps string) *v1.Migration {
	m := &v1.Migration{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "move", UID: "move"},
		Spec: v1.MigrationSpec{From: v1.MigrationSource{Cluster: "east"}, Strategy: v1.StartFirst}}
	for _, name := range strings.Fields(steps) {
		m.Status.Steps = append(m.Status.Steps, v1.MigrationStep{Name: name, Time: metav1.NewTime(noon)})
		if name == move.StepUndoing {
			m.Status.Failure = &v1.MigrationFailure{Reason: move.ReasonTimedOut, Message: "timed out", Time: metav1.NewTime(noon)}
		}
	}
	return m
}

func summary(r move.Result) string {
	var words []string
	if r.Failure != nil {
		words = append(words, r.Failure.Reason+":", r.Failure.Message)
	}
	words = append(words, map[move.Outcome]string{move.Succeeded: "moved:", move.Undone: "put back:"}[r.Outcome], r.Step, r.Message)
	return strings.Join(strings.Fields(strings.Join(words, " ")), " ")
}

func TestDecideReplicas(t *testing.T) {
	for name, test := range map[string]struct {
		steps, carries string
		phase          v1.MovePhase
		uninstalling   bool
		after          time.Duration
		want           string
	}{
		"a request without a Migration": {"Checked", "gone", v1.MoveRunning, false, 0, "Requested asked FleetDeployment/web for the move [move]"},
		"the request was removed": {"Checked Requested", "", "", false, 0,
			"Vanished: the annotation shoal.dev/move was removed from FleetDeployment/web []"},
		"undoing": {"Checked Requested Undoing", "move", v1.MoveUndoing, false, 0, "waiting for west [undo move]"},
		"undoing for too long": {"Checked Requested Undoing", "move", v1.MoveUndoing, false, move.DefaultTimeout,
			"Undone the shares are put back, but the members have yet to follow: waiting for west [undo move]"},
		"the CRD is deleted": {"Checked Requested Undoing", "move", v1.MoveRunning, true, 0,
			"put back: Shoal is being removed, so the replicas stay where they are []"},
	} {
		m := moveOf(test.steps)
		m.Spec.Workload, m.Status.Subject = &v1.WorkloadRef{Name: "web"}, "FleetDeployment/web"
		var w v1.Workload = &v1.FleetDeployment{}
		if test.carries != "" {
			w = withRequest(w, &v1.MoveRequest{ID: test.carries})
			w.WorkloadStatus().Move = &v1.MoveStatus{ID: test.carries, Phase: test.phase, Message: "waiting for west"}
		}
		result, request := decideReplicas(m, w, test.uninstalling, noon.Add(test.after))
		carried := ""
		if request != nil {
			carried = map[bool]string{true: "undo "}[request.Undo] + request.ID
		}
		if diff := cmp.Diff(test.want, fmt.Sprintf("%s [%s]", summary(result), carried)); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestBlockedBy(t *testing.T) {
	of := func(name, subject, pod, steps string, phase v1.MigrationPhase, leftovers string) v1.Migration {
		m := moveOf(steps)
		m.Name, m.UID, m.Spec.From.Pod = name, types.UID(name), pod
		m.Status.Subject, m.Status.Phase, m.Status.Leftovers = subject, phase, leftovers
		return *m
	}
	m := of("m", "web", "web-0", "", v1.MigrationPending, "")
	for name, test := range map[string]struct {
		other v1.Migration
		waits bool
	}{
		"older":           {of("a", "web", "web-1", "", v1.MigrationPending, ""), true},
		"newer":           {of("z", "web", "web-1", "", v1.MigrationPending, ""), false},
		"newer, running":  {of("z", "web", "web-1", "Checked", v1.MigrationRunning, ""), true},
		"the same pod":    {of("a", "", "web-0", "", v1.MigrationPending, ""), true},
		"another subject": {of("a", "db", "db-0", "Checked", v1.MigrationRunning, ""), false},
		"ended":           {of("a", "web", "web-1", "Checked", v1.MigrationFailed, ""), false},
		"with leftovers":  {of("a", "web", "web-1", "Checked", v1.MigrationFailed, "a pod"), true},
	} {
		if waits := blockedBy(&m, []v1.Migration{m, test.other}) != nil; waits != test.waits {
			t.Errorf("%s: waits is %v", name, waits)
		}
	}
}
