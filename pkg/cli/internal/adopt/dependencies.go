package adopt

import (
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/render"
	"shoal.dev/shoal/internal/render/jsontree"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// onHost returns the host's object, or nil. If an earlier plan creates the object, it returns that one and true.
func (a *Adopter) onHost(ctx context.Context, namespace string, ref v1.ObjectRef) (object *unstructured.Unstructured, planned bool, err error) {
	object = a.planned[namespace+"/"+ref.Kind+"/"+ref.Name]
	if object != nil {
		return object, true, nil
	}
	object, err = get(ctx, a.Host, namespace, ref)
	return object, false, err
}

// create has the plan create an object on the host.
func (a *Adopter) create(p *Plan, object *unstructured.Unstructured) {
	a.planned[object.GetNamespace()+"/"+object.GetKind()+"/"+object.GetName()] = object
	object = object.DeepCopy()
	if object.GetAPIVersion() == corev1.SchemeGroupVersion.Version {
		dropDefaults(object.Object)
	} else {
		dropDefaults(fields{"metadata": object.Object["metadata"]})
	}
	p.Objects = append(p.Objects, object)
	if jsontree.Map(object.Object, "spec")["type"] == string(corev1.ServiceTypeLoadBalancer) {
		p.warn("Service %s is of type LoadBalancer, so the host may get a load balancer for it too", object.GetName())
	}
}

// planNamespace keeps a member's Pod Security level, which further members get from the host.
func (a *Adopter) planNamespace(ctx context.Context, p *Plan) error {
	ref := v1.ObjectRef{Kind: kinds.Namespace, Name: p.Workload.GetNamespace()}
	if p.stored != nil {
		return nil
	}
	if namespace, planned, err := a.onHost(ctx, "", ref); err != nil || namespace != nil && !planned {
		return err
	}
	inMember, err := p.copies[0].member.get(ctx, "", ref)
	if err != nil {
		return err
	}
	namespace := &unstructured.Unstructured{Object: fields{"apiVersion": "v1", "kind": ref.Kind}}
	namespace.SetName(ref.Name)
	if inMember != nil {
		namespace.SetLabels(render.PodSecurityLabels(inMember))
	}
	a.create(p, namespace)
	return nil
}

func (a *Adopter) planDependencies(ctx context.Context, p *Plan) error {
	required, err := p.requiredObjects(ctx)
	if err != nil {
		return err
	}
	p.neededBy = map[string][]*member{}
	for _, n := range required {
		p.neededBy[n.ref.Kind+"/"+n.ref.Name] = n.neededBy
		if len(n.found) == 0 {
			continue
		}
		source, planned, err := a.onHost(ctx, p.Workload.GetNamespace(), n.ref)
		if err != nil {
			return err
		}
		d := &dependency{Adopter: a, plan: p, requiredObject: n, title: n.ref.Kind + " " + n.ref.Name, source: source, onHost: source != nil && !planned}
		if err := d.decide(); err != nil {
			return fmt.Errorf("%s: %w", d.title, err)
		}
	}
	return nil
}

// dependency holds the state for planning what happens to one required object.
type dependency struct {
	*Adopter
	*requiredObject
	plan  *Plan
	title string
	// source is what the controller will copy from. Unless onHost, it has yet to be created.
	source *unstructured.Unstructured
	onHost bool
	// others are the members' objects, without the source itself if the host is also a member. contents holds the
	// portable form of each.
	others   []memberObject
	contents []fields
}

// decide has Shoal take the object where that changes it in no member, and otherwise leaves it to the members.
func (d *dependency) decide() error {
	p := d.plan
	for _, object := range d.found {
		if d.onHost && object.GetUID() == d.source.GetUID() {
			continue
		}
		content, err := portable(object.Unstructured)
		if err != nil {
			return err
		}
		d.others = append(d.others, object)
		d.contents = append(d.contents, content)
	}
	if len(d.others) == 0 {
		return nil
	}
	editable := p.stored == nil || d.TakeLive
	if why := d.reasonToKeepLocal(); why != "" && (p.stored == nil || !d.onHost) {
		d.keepLocal(why, editable)
		return nil
	}
	if d.source == nil {
		d.source = &unstructured.Unstructured{Object: runtime.DeepCopyJSON(mostCommon(d.others, d.contents))}
		if d.ref.Kind == kinds.Secret {
			d.source.SetAnnotations(nil) // Tools keep whole copies of an object there.
		}
	}

	changes, err := d.changes(editable)
	switch {
	case err != nil:
		return err
	case len(changes) == 0:
	case d.ref.Kind == kinds.Secret && (editable || !d.onHost):
		d.keepLocal("it is not the same everywhere, and an override would show its values", editable)
		return nil
	case editable:
		if err := d.override(); err != nil {
			return err
		}
	case !d.onHost:
		d.keepLocal("it is not the same everywhere", false)
		return nil
	case d.AllowChanges:
		for _, change := range changes {
			p.change("%s changes in %s", d.title, change)
		}
	default:
		p.refuse("%s would change (running -> host):\n  %s\nPass --take-live to keep what the members have, or --allow-changes to let the host's win",
			d.title, strings.Join(changes, "\n  "))
	}
	d.take()
	return nil
}

// reasonToKeepLocal says why Shoal must not manage the object whatever its content is, or returns "".
func (d *dependency) reasonToKeepLocal() string {
	if d.ref.Kind == kinds.PersistentVolumeClaim {
		return "it holds data"
	}
	for _, object := range d.others {
		switch m := managerOf(object.Unstructured); {
		case render.HoldsClusterToken(object.Unstructured):
			return "it holds a token for its own cluster"
		case object.isManaged():
		case m != nil:
			return fmt.Sprintf("%s manages it in %s", m.name, object.member.Name)
		case !d.willAdopt(object):
			return fmt.Sprintf("it was not Shoal's in %s before", object.member.Name)
		}
	}
	if len(d.found) < len(d.neededBy) {
		return "it is only in " + util.JoinList(membersOf(d.found), maxListed)
	}
	return ""
}

// willAdopt is true if the controller will write the member's object.
func (d *dependency) willAdopt(object memberObject) bool {
	p := d.plan
	adopts := p.annotations()[v1.AnnotationAdopt] == "true" || p.Workload.GetAnnotations()[v1.AnnotationAdopt] == "true"
	return object.isManaged() || adopts && metav1.GetControllerOfNoCopy(object) == nil
}

// keepLocal adds the object to dependencies.local, if the spec may be changed. It does not add an object that some member
// lacks, because that member would then get no replicas, unless the host would otherwise copy the object.
func (d *dependency) keepLocal(why string, editable bool) {
	spec := d.plan.Workload.WorkloadSpec()
	switch everywhere := len(d.found) == len(d.plan.copies); {
	case editable && (everywhere || d.onHost):
		overrideSet{}.replace(spec, &d.ref)
		spec.Dependencies.Include = slices.DeleteFunc(spec.Dependencies.Include, func(ref v1.ObjectRef) bool { return sameObject(ref, d.ref) })
		spec.Dependencies.Local = append(spec.Dependencies.Local, d.ref)
		d.plan.change("%s stays the members' own, in dependencies.local: %s", d.title, why)
	case everywhere:
		d.plan.warn("%s stays the members' own: %s. List it in dependencies.local, or create it on the host", d.title, why)
	default:
		d.plan.warn("%s stays the members' own: %s. To have it copied to all, create it on the host", d.title, why)
	}
}

// changes says what the controller would change in the members. For a Secret it names only the fields. With exact, it
// also lists the fields that only a member's object has, and would keep.
func (d *dependency) changes(exact bool) ([]string, error) {
	var changes memberFindings
	for i, object := range d.others {
		if !d.willAdopt(object) {
			continue
		}
		after, err := renderedDependency(d.plan.Workload, object.member.MemberCluster, d.source)
		if err != nil {
			return nil, err
		}
		fromLive := jsontree.Differences(object.Object, after)
		for _, difference := range jsontree.Differences(d.contents[i], after) {
			if difference.From == nil && !slices.ContainsFunc(fromLive, func(live jsontree.Difference) bool {
				return live.To != nil && (live.Under(difference.Path) || difference.Under(live.Path))
			}) {
				continue // The member has filled in the same value.
			}
			secret, inMetadata := d.ref.Kind == kinds.Secret, difference.Under("metadata")
			kept := difference.To == nil && (inMetadata || d.ref.Kind == kinds.PersistentVolumeClaim || !object.isManaged())
			switch {
			case kept && (secret && inMetadata || !exact && d.onHost):
			case secret:
				changes.add(difference.Path+" differs", object)
			default:
				changes.add(describeDifference(difference), object)
			}
		}
	}
	return changes.lines("%s: %s"), nil
}

func (d *dependency) override() error {
	base, err := portable(d.source)
	if err != nil {
		return err
	}
	var set overrideSet
	for i, object := range d.others {
		if differing := jsontree.Differences(base, d.contents[i]); len(differing) > 0 {
			set.add(object.member.Name, overridesBetween(base, d.contents[i]))
			d.plan.change("override of %s for %s: %s", d.title, object.member.Name, util.JoinList(jsontree.Paths(differing), maxListed))
		}
	}
	set.replace(d.plan.Workload.WorkloadSpec(), &d.ref)
	return nil
}

func (d *dependency) take() {
	if !d.onHost {
		d.create(d.plan, d.source)
	}
	for _, m := range d.neededBy {
		if !slices.Contains(membersOf(d.found), m.Name) {
			d.plan.change("copy %s from the host to %s, which lacks it", d.title, m.Name)
		}
	}
	for _, object := range d.others {
		if object.isManaged() || !d.willAdopt(object) || render.HoldsClusterToken(object.Unstructured) {
			continue
		}
		if m := managerOf(object.Unstructured); m != nil {
			d.plan.refuse("%s is still managed by %s\n%s\nOr list it in dependencies.local", object, m.name, m.release)
		}
		d.plan.dependencies = append(d.plan.dependencies, object)
	}
}
