package federation

import (
	"context"

	"shoal.dev/shoal/federation/internal/dependency"
	"shoal.dev/shoal/federation/internal/member"
	"shoal.dev/shoal/federation/internal/observe"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// noDependencies copies nothing.
type noDependencies struct{}

func (noDependencies) Lacks(observe.Owner, v1.Workload, member.View) (string, bool) { return "", true }
func (noDependencies) Forget(observe.Owner)                                         {}

func (noDependencies) Declare(observe.Owner, v1.Workload, []dependency.Want) dependency.Report {
	return dependency.Report{}
}

func (noDependencies) Orphan(context.Context, member.View, string, observe.Owner) error { return nil }
