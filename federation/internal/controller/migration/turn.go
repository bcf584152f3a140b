package migration

import (
	"cmp"
	"context"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

func subjectOf(ref v1.WorkloadRef) string { return ref.Kind + "/" + ref.Name }

// ahead returns a Migration that must end before m starts: one that conflicts with it, and runs or is older.
func ahead(m *v1.Migration, others []v1.Migration) *v1.Migration {
	var first *v1.Migration
	for i := range others {
		o := &others[i]
		if o.UID == m.UID || settled(o) || !conflict(m, o) {
			continue
		}
		// What is left over in one member must not keep replicas from leaving it.
		if finished(o) && (m.Spec.Workload != nil || m.Spec.From.Cluster != o.Spec.From.Cluster) {
			continue
		}
		if hasStep(o, stepChecked) {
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

// awaitTurn returns the decision to wait, if it is not m's turn. The timeout does not run meanwhile.
func awaitTurn(ctx context.Context, host client.Reader, m *v1.Migration) (*decision, error) {
	var all v1.MigrationList
	if err := host.List(ctx, &all, client.InNamespace(m.Namespace)); err != nil {
		return nil, err
	}
	other := ahead(m, all.Items)
	if other == nil {
		return nil, nil
	}
	m.Status.StartTime, m.Status.Pod = nil, nil
	return new(waitFor("Migration %s, which moves the same pods", other.Name)), nil
}
