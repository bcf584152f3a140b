package migration

import (
	"cmp"
	"context"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/federation/internal/controller/migration/move"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// blockedBy returns a Migration that must end before m starts: one that conflicts with it, and runs or is older.
func blockedBy(m *v1.Migration, others []v1.Migration) *v1.Migration {
	var first *v1.Migration
	for i := range others {
		o := &others[i]
		if o.UID == m.UID || cleanedUp(o) || !conflict(m, o) {
			continue
		}
		// A failed move's leftovers block only other moves of pods in the same member, so that replicas can still leave
		// it.
		if finished(o) && (m.Spec.Workload != nil || m.Spec.From.Cluster != o.Spec.From.Cluster) {
			continue
		}
		if move.HasStep(o, move.StepChecked) {
			return o
		}
		if older(o, cmp.Or(first, m)) {
			first = o
		}
	}
	return first
}

func conflict(a, b *v1.Migration) bool {
	return a.Spec.From.Pod != "" && a.Spec.From == b.Spec.From || a.Status.Subject != "" && a.Status.Subject == b.Status.Subject
}

func older(a, b *v1.Migration) bool {
	return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), strings.Compare(a.Name, b.Name)) < 0
}

// waitForTurn returns the result with which m waits, or nil if it is m's turn. The timeout does not run meanwhile.
func waitForTurn(ctx context.Context, host client.Reader, m *v1.Migration) (*move.Result, error) {
	var all v1.MigrationList
	if err := host.List(ctx, &all, client.InNamespace(m.Namespace)); err != nil {
		return nil, err
	}
	other := blockedBy(m, all.Items)
	if other == nil {
		return nil, nil
	}
	m.Status.StartTime, m.Status.Pod = nil, nil
	return new(move.WaitFor("Migration %s, which moves the same pods", other.Name)), nil
}

// WaitForTurn is waitForTurn on the cache. The controller checks again on the API server before a move starts.
func (r *reconciler) WaitForTurn(ctx context.Context, m *v1.Migration) (*move.Result, error) {
	return waitForTurn(ctx, r.host, m)
}
