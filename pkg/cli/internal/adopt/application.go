package adopt

import (
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/status"
)

// application is a FleetApplication that adopted workloads are to be part of. Their plans share it.
type application struct {
	*v1.FleetApplication
	// isNew is true if the host lacks it, so that the adoption creates it.
	isNew bool
	plans []*Plan
	// others are its workloads that this run does not adopt.
	others []*Plan
	// companions are those that the host has already.
	companions []v1.ObjectRef
}

// applicationName is the application of a workload that has not been planned: that of the host's workload, or else that of a copy.
func (p *Plan) applicationName() string {
	if p.stored != nil {
		return kinds.ApplicationOf(p.stored)
	}
	if names := applicationsOf(p.copies); len(names) > 0 {
		return names[0]
	}
	return ""
}

// applicationsOf lists the applications in the copies' labels. A ReplicaSet of a Deployment has the labels of its pods,
// which mean nothing to Shoal.
func applicationsOf(copies []memberObject) (names []string) {
	for _, c := range copies {
		if name := kinds.ApplicationOf(c); name != "" && metav1.GetControllerOfNoCopy(c) == nil {
			names = append(names, name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// chooseApplication names the application that the workload is to be part of, or returns "". As with the spec, the host's
// workload counts before its copies.
func (a *Adopter) chooseApplication(p *Plan) string {
	onHost, inCopies := kinds.ApplicationOf(p.Workload), applicationsOf(p.copies)
	listed := util.JoinList(inCopies, maxListed)
	switch {
	case onHost != "" && a.Application != "" && onHost != a.Application:
		p.refuse("it is part of the application %s; to change that, first run:\n  kubectl -n %s label %s %s-",
			onHost, p.Workload.GetNamespace(), status.Ref(p.Workload), v1.LabelApplication)
		return a.Application
	case onHost != "":
		return onHost
	case a.Application != "":
		if slices.ContainsFunc(inCopies, func(name string) bool { return name != a.Application }) {
			p.warn("its copies were part of %s, and become part of %s", listed, a.Application)
		}
		return a.Application
	case len(inCopies) == 0 || p.Done:
		return ""
	case p.stored != nil && !a.TakeLive:
		p.warn("its copies were part of the application %s, but the host's workload is part of none; pass --application to keep it in one", listed)
		return ""
	case len(inCopies) > 1:
		p.refuse("its copies are part of different applications: %s; choose one with --application", listed)
		return ""
	}
	return inCopies[0]
}

// findApplications gives each plan its application. discovered holds every workload that the host or a member has.
func (a *Adopter) findApplications(ctx context.Context, plans, discovered []*Plan) error {
	byKey := map[client.ObjectKey]*application{}
	for _, p := range plans {
		key := client.ObjectKey{Namespace: p.Workload.GetNamespace(), Name: a.chooseApplication(p)}
		if key.Name == "" {
			continue
		}
		if byKey[key] == nil {
			app, err := a.readApplication(ctx, key)
			if err != nil {
				return err
			}
			byKey[key], a.applications = app, append(a.applications, app)
		}
		p.application = byKey[key]
		p.application.plans = append(p.application.plans, p)
		// A workload that has all its copies may still have to join, or be waiting for the application.
		if p.Done && a.Application != "" && (p.application.isNew || kinds.ApplicationOf(p.Workload) == "") {
			p.Done = false
			p.checkNotSuspended()
		}
	}
	for _, p := range discovered {
		app := byKey[client.ObjectKey{Namespace: p.Workload.GetNamespace(), Name: p.applicationName()}]
		if app != nil && !slices.Contains(plans, p) && p.Workload.GetDeletionTimestamp() == nil {
			app.others = append(app.others, p)
		}
	}
	return nil
}

func (a *Adopter) readApplication(ctx context.Context, key client.ObjectKey) (*application, error) {
	app := &application{FleetApplication: &v1.FleetApplication{}}
	switch err := a.Host.Get(ctx, key, app.FleetApplication); {
	case meta.IsNoMatchError(err):
		return nil, fmt.Errorf("the application %s needs the kind FleetApplication, which the host lacks\nRun 'shoal install' to upgrade it", key.Name)
	case apierrors.IsNotFound(err):
		app.isNew = true
		app.SetGroupVersionKind(v1.GroupVersion.WithKind(v1.KindFleetApplication))
		app.Namespace, app.Name = key.Namespace, key.Name
	case err != nil:
		return nil, err
	}
	return app, a.findCompanions(ctx, app)
}

// joinApplication labels the workload. It comes after planTemplate, which may replace the workload.
func joinApplication(_ context.Context, p *Plan) error {
	app := p.application
	if app == nil {
		return nil
	}
	if why := kinds.ApplicationConflict(p.Workload, app.FleetApplication); why != "" {
		return fmt.Errorf("it cannot be part of the application %s: %s", app.Name, why)
	}
	if kinds.ApplicationOf(p.Workload) == "" {
		p.Workload.SetLabels(labels.Merge(p.Workload.GetLabels(), labels.Set{v1.LabelApplication: app.Name}))
		p.change("make it part of the application %s", app.Name)
		if p.followsApplication() {
			p.change("the placement of %s applies in place of its own", app.Name)
		}
	}
	if p.stored == nil && p.followsApplication() {
		p.takeLiveReplicas()
	}
	return nil
}

// placed is the workload with the placement that will apply to it.
func (p *Plan) placed() v1.Workload {
	if p.application == nil {
		return p.Workload
	}
	return kinds.InApplication(p.Workload, p.application.FleetApplication)
}

// followsApplication is true if the application's placement replaces the workload's own.
func (p *Plan) followsApplication() bool {
	return p.application != nil && p.application.Spec.Placement != nil
}

// firstPending returns the plan that reports what concerns the whole application, or nil if none has anything to do.
func (app *application) firstPending() *Plan {
	if i := slices.IndexFunc(app.plans, (*Plan).pending); i >= 0 {
		return app.plans[i]
	}
	return nil
}

// lastPending returns the plan after which the application is created, or nil.
func (app *application) lastPending() *Plan {
	for _, p := range slices.Backward(app.plans) {
		if p.pending() {
			return p
		}
	}
	return nil
}

// refuseTogether refuses all of the application's plans if one is refused, because the forecast holds only for them all.
func (app *application) refuseTogether() {
	var refused []string
	for _, p := range app.plans {
		if len(p.Refusals) > 0 {
			refused = append(refused, status.Ref(p.Workload))
		}
	}
	for _, p := range app.plans {
		if len(refused) > 0 && p.pending() {
			p.refuse("the application %s is adopted whole, and %s cannot be adopted", app.Name, util.JoinList(refused, maxListed))
		}
	}
}

// planApplication works out what the adoption does to the application as a whole.
func (a *Adopter) planApplication(ctx context.Context, app *application) {
	app.refuseTogether()
	first := app.firstPending()
	if first == nil {
		return
	}
	var waiting []string
	for _, p := range app.others {
		if p.stored == nil || len(p.annotations()) > 0 {
			waiting = append(waiting, status.Ref(p.Workload))
		}
	}
	if len(waiting) > 0 {
		first.warn("the application %[1]s also has %[2]s, which this does not adopt; 'shoal adopt --application %[1]s -n %[3]s' adopts them all",
			app.Name, util.JoinList(waiting, maxListed), app.Namespace)
	}
	if app.isNew {
		var whyNot string
		if app.Spec.Colocate, whyNot = colocationOf(slices.Concat(app.plans, app.others)); whyNot != "" {
			first.warn("the application %s is not colocated, because %s. Each workload stays where it runs, and fails over by itself. "+
				"Setting spec.colocate later moves pods; 'shoal plan -f' shows which", app.Name, whyNot)
		}
		if a.Application == "" {
			first.warn("the application %s is rebuilt from where its workloads run, so it has no placement or rollout policy until its manifest is applied", app.Name)
		}
		if a.Application == "" && whyNot == "" {
			first.warn("the application %s is colocated, because its workloads run together; if it was not before, remove spec.colocate", app.Name)
		}
	}
	if a.Application != "" {
		if err := app.labelCompanions(ctx); err != nil {
			first.refuse("%v", err)
			app.refuseTogether()
		}
	}
}
