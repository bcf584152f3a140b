package command

import (
	"context"

	"k8s.io/apimachinery/pkg/api/meta"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/maintenance"
)

func (e *environment) addTaint(ctx context.Context, member *v1.MemberCluster, taint maintenance.Taint) error {
	host, err := e.client()
	if err != nil {
		return err
	}
	switch changed, err := taint.Add(ctx, host, member); {
	case err != nil:
		return err
	case changed:
		e.printf("member/%s %s\n", member.Name, taint)
	default:
		e.printf("member/%s already %s\n", member.Name, taint)
	}
	return nil
}

func (e *environment) removeTaint(ctx context.Context, member *v1.MemberCluster, taint maintenance.Taint) error {
	host, err := e.client()
	if err != nil {
		return err
	}
	switch changed, err := taint.Remove(ctx, host, member); {
	case err != nil:
		return err
	case changed:
		e.printf("member/%s un%s\n", member.Name, taint)
	default:
		e.printf("member/%s was not %s\n", member.Name, taint)
	}
	// kubectl's uncordon also ends a drain and Shoal's does not, so the user is told which taints remain.
	for _, other := range maintenance.Taints {
		if other.On(member) {
			state := other.String()
			if other == maintenance.Drain && !meta.IsStatusConditionTrue(member.Status.Conditions, v1.ConditionDrained) {
				state = "draining"
			}
			e.warnf("%s is still %s; 'shoal un%s %s' ends that", member.Name, state, other.Verb, member.Name)
		}
	}
	return nil
}
