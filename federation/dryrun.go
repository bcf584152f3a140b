package federation

import (
	"context"
	"fmt"

	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"shoal.dev/shoal/federation/internal/controller/migration"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// Rehearse makes the checks of a Migration, as the host returns it from a dry run, and changes nothing. It says what
// the Migration would do, one step in each string. If it would fail, the error is the cause.
func (o *Observer) Rehearse(ctx context.Context, m *v1.Migration) ([]string, error) {
	return migration.DryRun{
		Host: o.host,
		Connect: func(member string) (kubernetes.Interface, error) {
			config, err := o.MemberConfig(member)
			if err != nil {
				return nil, err
			}
			config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
			return kubernetes.NewForConfig(config)
		},
		Forecast: func(w v1.Workload) (v1.WorkloadStatus, error) {
			outcomes, err := o.Forecast(ctx, Question{Workloads: []v1.Workload{w}})
			if err != nil {
				return v1.WorkloadStatus{}, err
			}
			for _, outcome := range outcomes {
				if outcome.Workload.GetUID() == w.GetUID() {
					return outcome.After, nil
				}
			}
			return v1.WorkloadStatus{}, fmt.Errorf("%s %s was replaced meanwhile", w.WorkloadKind(), w.GetName())
		},
	}.Run(ctx, m)
}
