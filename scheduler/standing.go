package scheduler

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// standing says what a division may do with a member's share.
type standing int

const (
	// open members take whatever the rule gives them.
	open standing = iota
	// closed members take nothing new, and may give replicas up.
	closed
	// anchored members take nothing new, and give replicas up only when the workload is scaled down.
	anchored
	// fixed members keep exactly what they have.
	fixed
	// out members get nothing.
	out
)

// classify gives the site its standing: first by what the operator said, then by what can be seen of it.
func (p *plan) classify(s *site) {
	s.writable = s.known
	p.classifyByPlacement(s)
	switch {
	case !s.known:
		p.classifyUnseen(s)
	case p.frozen != nil:
		s.stand(fixed, v1.ReasonFrozen, "left as it is")
	case s.Conflict != "":
		s.writable = false
		s.stand(out, v1.ReasonConflict, fmt.Sprintf("%s; to take it over, run: shoal adopt %s -n %s",
			s.Conflict, p.Workload.GetName(), p.namespace))
	case s.Cluster.Spec.Suspend:
		s.writable = false
		if !s.fenced {
			s.stand(fixed, v1.ReasonSuspended, "the member is suspended")
		}
	case s.standing == out:
	case s.lostAt != nil && !p.stable(s):
		s.writable = false
		s.stand(out, v1.ReasonSettling, "back, and left as it is until "+util.FormatTime(s.Clocks.StableAt.Time))
	case s.BadOverride != "":
		s.writable = false
		s.stand(fixed, v1.ReasonInvalidOverride, s.BadOverride)
	case s.standing == open && s.Lacks != "":
		s.stand(closed, v1.ReasonMissingDependency, "takes no replicas without "+s.Lacks)
	case s.standing == open && s.RefusedDependency != "":
		s.stand(closed, v1.ReasonMissingDependency, "takes no replicas without a dependency; "+s.RefusedDependency)
	default:
		s.reluctant = !p.stable(s)
	}
}

func (s *site) stand(standing standing, reason v1.ShareReason, why string) {
	s.standing, s.reason, s.why = standing, reason, why
}

// isBack is true for a member that no longer counts as lost. One whose nodes were lost shows that by having room.
func (s *site) isBack() bool {
	wasSilent := s.last.Reason == v1.ReasonLost || s.last.Reason == v1.ReasonSettling
	return s.Conflict != "" || s.writable && (s.capacity > 0 || wasSilent && s.lostPods == 0)
}

func (p *plan) stable(s *site) bool { return s.Clocks.StableAt == nil || p.due(s.Clocks.StableAt.Time) }

func (p *plan) classifyByPlacement(s *site) {
	taint := worstTaint(s.Cluster, p.spec.Placement.Tolerations)
	switch {
	case s.Cluster.Name == "":
		s.stand(out, v1.ReasonRemoved, "removed from the fleet without a fence, so its ordinals stay reserved; "+
			"to free them, create the MemberCluster again and fence it")
	case taint != nil && taint.Key == v1.TaintFenced:
		s.fenced = true
		s.stand(out, v1.ReasonFenced, "fenced")
	case s.entry == nil:
		s.stand(out, v1.ReasonNotSelected, "the placement leaves it out")
	case !kinds.AllowsNamespace(s.Cluster, p.namespace):
		s.stand(out, v1.ReasonNamespaceNotAllowed, "its allowedNamespaces lack "+p.namespace)
	case taint == nil:
	case taint.Effect != corev1.TaintEffectNoExecute:
		s.stand(closed, v1.ReasonTainted, describeTaint(taint)+": takes nothing new")
	case taint.Key == v1.TaintDrained && p.hasData && s.held > 0:
		s.stand(anchored, v1.ReasonHoldsData, "drained, but replicas with data move only by a Migration or a fence")
	default:
		s.stand(out, v1.ReasonTainted, describeTaint(taint))
	}
	s.unwanted = s.standing == out
}

// classifyUnseen keeps an unread member's share until it is lost.
func (p *plan) classifyUnseen(s *site) {
	if s.standing == out {
		return
	}
	if s.Contact != Silent {
		if s.lostAt != nil && s.held == 0 {
			s.stand(out, v1.ReasonLost, "lost, and cannot be read yet: "+s.Problem)
		} else {
			s.stand(anchored, v1.ReasonUnknown, "keeps its share, but cannot be read: "+s.Problem)
		}
		return
	}

	since := "silent"
	if s.Clocks.SilentSince != nil {
		since += " since " + util.FormatTime(s.Clocks.SilentSince.Time)
	}
	at, running := p.failoverTime(s)
	switch {
	case s.lostAt != nil || p.autoFailover && running && p.due(at):
		if s.lostAt == nil && s.held > 0 {
			s.lostAt = util.Stamp(p.Now)
		}
		s.stand(out, v1.ReasonLost, "lost: "+since)
	case p.hasData && !p.autoFailover:
		s.stand(anchored, v1.ReasonUnknown, since+"; its share has data, and waits for a fence")
	case !p.autoFailover:
		s.stand(anchored, v1.ReasonUnknown, since+"; failover is Manual, so its share waits for a drain or a fence")
	case !running:
		s.stand(anchored, v1.ReasonUnknown, since+"; failover waits until another member answers")
	case s.Clocks.FailoverHeldUntil != nil:
		s.stand(anchored, v1.ReasonUnknown, since+"; most regions fell silent together, so failover is held until "+
			util.FormatTime(at)+", unless it is drained")
	default:
		s.stand(anchored, v1.ReasonUnknown, since+"; fails over at "+util.FormatTime(at))
	}
}

// failoverTime is when a silent member counts as lost, if its clock runs.
func (p *plan) failoverTime(s *site) (at time.Time, running bool) {
	if s.Clocks.FailoverClockStart == nil {
		return at, false
	}
	at = s.Clocks.FailoverClockStart.Add(p.failoverAfter)
	if held := s.Clocks.FailoverHeldUntil; held != nil && held.After(at) {
		at = held.Time
	}
	return at, true
}
