package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/json"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// emptyApplicationWait is how long a new application without workloads is taken to be still getting them.
const emptyApplicationWait = 10 * time.Second

// jobPlacement says which members a Job may use.
type jobPlacement struct {
	*v1.Placement
	// application is set if the Job is to run beside its workloads. Then these, not the placement, select the members.
	application *v1.FleetApplication
}

// jobCandidate is a member that could run the Job if it had room.
type jobCandidate struct {
	*JobMember
	tier, weight int
	// tainted members are used only because the application is there.
	tainted  bool
	tieBreak uint64
	room     Room
}

// choose returns nil, and says why, if no member can take the Job now.
func (p *jobPlan) choose() *JobMember {
	placement, known := p.placement()
	if !known {
		return nil
	}
	candidates, causes, mayPass := p.candidates(placement)
	if kinds.ApplicationOf(p.Job) == "" && len(candidates)+len(causes) > 1 && kinds.HasData(kinds.WorkloadOfJob(p.Job)) {
		p.stall(v1.StalledUnplaced, fmt.Sprintf("it mounts a volume claim, whose data is in one member, but could run in several; name that "+
			`member in the annotation %s, as {"clusters": [{"name": "MEMBER"}]}, or make the Job part of an application`, v1.AnnotationPlacement))
		return nil
	}
	if i := slices.IndexFunc(candidates, func(c jobCandidate) bool { return c.Contact == Connecting }); i >= 0 {
		if p.condition(v1.ConditionScheduled) == nil { // A restart changes no status.
			p.report(corev1.ConditionFalse, "Pending", "waiting until "+candidates[i].Cluster.Name+" has been read")
		}
		return nil
	}
	need := max(1, kinds.JobPods(p.Job))
	for i := range candidates {
		candidates[i].room = p.Room(candidates[i].Cluster.Name)
	}
	candidates = slices.DeleteFunc(candidates, func(c jobCandidate) bool {
		full := c.room.Known && c.room.Free == 0
		if full {
			causes, p.WantsRoom = append(causes, c.Cluster.Name+": no room; "+c.room.Bound), true
		}
		return full
	})
	switch {
	case len(candidates) > 0:
		return slices.MinFunc(candidates, func(a, b jobCandidate) int { return p.compare(a, b, need) }).JobMember
	case len(causes) == 0:
		p.stall(v1.StalledUnplaced, "its placement selects no member; join one, or change the placement")
	case mayPass || p.WantsRoom:
		p.report(corev1.ConditionFalse, "Pending", "no member can take it now: "+util.JoinClauses(causes, longestList))
	default:
		p.stall(v1.StalledUnplaced, "no member can take it: "+util.JoinClauses(causes, longestList))
	}
	return nil
}

// compare puts first the members with room for all the pods. A Job also runs with fewer pods at a time, only more slowly.
func (p *jobPlan) compare(a, b jobCandidate, need int32) int {
	first := func(holds func(jobCandidate) bool) int { return when(holds(b), 1) - when(holds(a), 1) }
	return cmp.Or(
		first(func(c jobCandidate) bool { return !c.tainted }),
		first(func(c jobCandidate) bool { return c.Cluster.Name == p.Previous }),
		cmp.Compare(min(b.room.Free, need), min(a.room.Free, need)),
		cmp.Compare(a.tier, b.tier), cmp.Compare(b.weight, a.weight),
		first(func(c jobCandidate) bool { return c.Cluster.Name == p.JobsRanIn }),
		cmp.Compare(b.room.Free, a.room.Free), cmp.Compare(a.tieBreak, b.tieBreak))
}

// placement is not known, and the status says why, while the Job must wait for its application.
func (p *jobPlan) placement() (placement jobPlacement, known bool) {
	name, a := kinds.ApplicationOf(p.Job), p.Application
	own, hasOwn := p.Job.Annotations[v1.AnnotationPlacement]
	placement.Placement = &v1.Placement{}
	switch {
	// A hook that waited for an application without a member would hold up the upgrade that gives it one.
	case hasOwn && (a == nil || cannotRun(a)):
		unknown, err := json.UnmarshalStrict([]byte(own), placement.Placement)
		if err = cmp.Or(append(unknown, err)...); err != nil {
			p.stall(v1.StalledInvalidSpec, fmt.Sprintf("its annotation %s is not a placement in JSON: %v; correct or remove it", v1.AnnotationPlacement, err))
		}
		return placement, err == nil
	case name == "":
		return placement, true
	case a == nil:
		message := fmt.Sprintf("there is no FleetApplication %s; create it, or remove the label %s", name, v1.LabelApplication)
		if at := p.Job.CreationTimestamp.Add(applyTimeout); p.passed(at) {
			p.stall(v1.StalledMissingApplication, message)
		} else {
			p.report(corev1.ConditionFalse, v1.StalledMissingApplication, message)
			p.replanAt(at)
		}
		return placement, false
	case kinds.WhyInvalid(a) != "":
		p.stall(v1.StalledApplicationConflict, fmt.Sprintf("the application %s is not valid: %s", name, kinds.WhyInvalid(a)))
		return placement, false
	}

	placement.Placement = cmp.Or(a.Spec.Placement, placement.Placement)
	empty, at := len(a.Status.Workloads) == 0, a.CreationTimestamp.Add(emptyApplicationWait)
	switch current := a.Status.ObservedGeneration == a.Generation; {
	case current && hasMember(a):
		placement.application = a
	case !current || !empty || !p.passed(at):
		p.report(corev1.ConditionFalse, "Pending", fmt.Sprintf("waiting until the application %s has a member; see: shoal status application/%[1]s -n %s", name, a.Namespace))
		p.replanAt(at)
		return placement, false
	}
	return placement, true
}

// cannotRun is true for an application that gets no member until a person acts.
func cannotRun(a *v1.FleetApplication) bool {
	return kinds.WhyInvalid(a) != "" || !hasMember(a) && meta.IsStatusConditionTrue(a.Status.Conditions, v1.ConditionStalled)
}

func hasMember(a *v1.FleetApplication) bool {
	return slices.ContainsFunc(a.Status.Clusters, func(c v1.ApplicationCluster) bool { return runsIn(a, c.Name) })
}

// runsIn is true for a member that is to run workloads of the application.
func runsIn(a *v1.FleetApplication, member string) bool {
	entry := kinds.ApplicationEntry(&a.Status, member)
	return entry.Role == v1.RoleChosen || a.Spec.Colocate == nil && entry.Name != ""
}

// candidates also says why each other member that is selected is not one. mayPass is true if any cause may end by itself.
func (p *jobPlan) candidates(placement jobPlacement) (candidates []jobCandidate, causes []string, mayPass bool) {
	entries, beside := kinds.EntriesOf(placement.Placement), placement.application != nil
	hash := newHash(p.Job.Namespace, cmp.Or(kinds.ApplicationOf(p.Job), p.Job.Name))
	for i := range p.Members {
		m := &p.Members[i]
		index := entries.Find(m.Cluster)
		if beside && !runsIn(placement.application, m.Cluster.Name) || !beside && index < 0 {
			continue
		}
		taint := worstTaint(m.Cluster, placement.Tolerations)
		c := jobCandidate{JobMember: m, weight: 1, tainted: taint != nil, tieBreak: hash.add(m.Cluster.Name).sum()}
		if index >= 0 {
			c.tier, c.weight = int(entries.List[index].Tier), int(ptr.Deref(entries.List[index].Weight, 1))
		}
		var why string
		switch {
		// An application stays in a member that is cordoned, or is drained and has its data. So must its Jobs.
		case m.fenced() || c.tainted && !beside:
			why = describeTaint(taint)
		case c.weight <= 0 && !beside:
			why = "weight 0"
		case !kinds.AllowsNamespace(m.Cluster, p.Job.Namespace):
			why = "its allowedNamespaces do not include " + p.Job.Namespace
		case m.Cluster.Spec.Suspend:
			why = "the member is suspended"
		case m.Refusal != "":
			why = m.Refusal
		case m.Failure != "":
			why, mayPass = m.Failure, true
		case m.Contact != Answering && m.Contact != Connecting:
			why, mayPass = "cannot be read: "+m.Problem, true
		default:
			candidates = append(candidates, c)
			continue
		}
		causes = append(causes, m.Cluster.Name+": "+shorten(why))
	}
	return candidates, causes, mayPass
}
