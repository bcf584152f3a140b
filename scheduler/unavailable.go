package scheduler

import (
	"cmp"
	"fmt"
	"time"

	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// A member can answer and have room, and still be unable to run a workload: its registry is down, or a probe fails
// there. Such a member is limited to the replicas that it has available, and the division places the rest elsewhere.

// stableAfter is how long a pod must be Ready to show that it works. Without a probe it is Ready until it crashes.
func (p *plan) stableAfter() time.Duration { return min(time.Minute, p.unavailableAfter) }

// replacesUnavailable is false where replicas do not move by themselves.
func (p *plan) replacesUnavailable() bool { return p.autoFailover && p.policy != v1.PolicyDuplicated }

// limitUnavailable lowers the capacity of the members whose replicas stay unavailable.
func (p *plan) limitUnavailable() {
	for _, s := range p.sites {
		s.failing = p.countFailing(s)
	}
	for _, s := range p.sites {
		if !p.replacesUnavailable() {
			s.unavailable = nil
		}
		if !s.known || !p.replacesUnavailable() {
			continue
		}
		if s.unavailable = p.nextLimit(s); s.unavailable == nil {
			continue
		}
		limit := int(s.unavailable.Replicas)
		if p.retrying(s) {
			limit++ // One replica is enough to show whether the member has recovered.
		}
		s.capacity = min(s.capacity, limit)
		s.stuck = max(s.stuck, s.count-limit)
	}
}

// runsGoodRevision is true for a member whose pods are all of the last good revision. Only those can be compared.
func (p *plan) runsGoodRevision(s *site) bool {
	return s.counts() && s.count > 0 && s.revision == p.good && !s.midUpdate() && !p.mixed(s)
}

// countFailing counts the member's replicas that have been unavailable for unavailableAfter.
func (p *plan) countFailing(s *site) (failing int) {
	leftToRollout := s.midUpdate() || p.rollout != nil && s.revision != p.good
	if !s.counts() || s.count == 0 || leftToRollout {
		return 0
	}
	deadline := func(since time.Time) time.Time {
		if p.retryDue(s.unavailable) && since.Before(s.unavailable.RetryAt.Time) {
			since = s.unavailable.RetryAt.Time // What went before the retry has been counted.
		}
		return since.Add(p.unavailableAfter)
	}
	for _, pod := range s.Pods.Unavailable {
		if pod.ReadyAgainAt.IsZero() {
			failing += when(p.due(deadline(pod.Since)), 1)
		} else if !deadline(pod.Since).After(pod.ReadyAgainAt) {
			failing += when(!p.due(pod.ReadyAgainAt.Add(p.stableAfter())), 1)
		}
	}
	// A rejected pod is replaced at once, so no single one is unavailable for long.
	if since := s.Pods.RejectedSince; !since.IsZero() && s.available < s.count && p.due(deadline(since)) {
		failing = max(failing, s.count-s.available)
	}
	return min(failing, s.count)
}

// availableElsewhere is the evidence that a member is at fault, and not the revision.
func (p *plan) availableElsewhere(s *site) bool {
	return p.anySite(func(other *site) bool {
		return other != s && other.available > 0 && p.runsGoodRevision(other) && p.due(other.Pods.FirstReadyAt.Add(p.stableAfter()))
	})
}

// nextLimit starts, keeps or ends the limit of a member that answers.
func (p *plan) nextLimit(s *site) *v1.ObservedLimit {
	last := s.unavailable
	switch {
	case s.failing > 0:
		return p.limitWhileFailing(s)
	case last == nil:
		return nil
	case s.available >= s.count && s.count > int(last.Replicas) && p.due(s.Pods.LastReadyAt.Add(p.stableAfter())):
		return nil
	}
	limit := *last
	switch {
	case p.good != p.last.CurrentRevision: // The new template may be the fix.
		limit.RetryAt, limit.Attempts = util.Stamp(p.Now), 0
	case last.RetryAt == nil:
		limit.RetryAt = util.Stamp(p.Now.Add(util.BackOff(max(2*p.unavailableAfter, shortestRetry), last.Attempts, longestRetry)))
	}
	return &limit
}

func (p *plan) limitWhileFailing(s *site) *v1.ObservedLimit {
	last := s.unavailable
	limit := &v1.ObservedLimit{Replicas: int32(min(s.available, s.count-s.failing)), Message: shorten(s.whyUnavailable())}
	atFault := s.available < s.count && p.runsGoodRevision(s) && p.availableElsewhere(s)
	if last == nil {
		if failedTrial := s.last != &noHistory && s.last.DesiredReplicas == 0; atFault || failedTrial {
			return limit
		}
		return nil
	}
	if !atFault || last.Replicas < limit.Replicas {
		limit.Replicas = last.Replicas
	}
	limit.Attempts = last.Attempts + int32(when(p.retryDue(last), 1))
	return limit
}

// retrying is true while a limited member may run one replica more. A rollout would take its failure for its own.
func (p *plan) retrying(s *site) bool {
	return s.unavailable != nil && s.unavailable.RetryAt != nil && !p.rolling() && p.due(s.unavailable.RetryAt.Time)
}

// dropUnneededLimits forgets a limit that is due for a retry, where the member would get nothing more without it.
func (p *plan) dropUnneededLimits() {
	if p.connecting || p.anySite(p.failsUnexplained) {
		return // The limits are the record of the trials that have failed.
	}
	for _, s := range p.sites {
		if s.known && p.retrying(s) && s.share <= int(s.unavailable.Replicas) && s.count <= s.share {
			s.unavailable = nil
		}
	}
}

func (s *site) whyUnavailable() string { return cmp.Or(s.Pods.Failure, s.Pods.UnavailableMessage) }

func (p *plan) describeUnavailable(s *site) string {
	limit := s.unavailable
	text := fmt.Sprintf("limited to %s, because others were unavailable for %s", util.Pluralize(limit.Replicas, "replica"), p.unavailableAfter)
	if limit.Replicas == 0 {
		text = fmt.Sprintf("its replicas were unavailable for %s", p.unavailableAfter)
	}
	switch {
	case p.retrying(s):
		return text + ", and 1 replica now tests whether it has recovered"
	case limit.RetryAt != nil && !p.retryDue(limit):
		return text + ", and it is tried again at " + util.FormatTime(limit.RetryAt.Time)
	}
	return text
}

// whyStaysUnavailable is the message of Stalled for failing replicas that Shoal will not replace, or empty.
func (p *plan) whyStaysUnavailable() string {
	stays := func(s *site) bool {
		return s.failing > 0 && s.share > 0 && (s.unavailable == nil || s.share > int(s.unavailable.Replicas))
	}
	if p.rolling() || !p.anySite(stays) {
		return ""
	}
	var advice string
	switch {
	case p.policy == v1.PolicyDuplicated:
		advice = "Every member runs all replicas, so none moves: correct the cause"
	case !p.autoFailover:
		advice = "Failover is Manual, so they stay: correct the cause, or move them with shoal move"
	case p.anySite(func(s *site) bool { return stays(s) && !p.runsGoodRevision(s) }):
		advice = "A member is left part of the way through an update, so nothing moves: correct the template"
	case !p.anySite(p.failsUnexplained):
		advice = "No other member has room for them: correct the cause, or add room"
	case p.awaitsEvidence():
		return ""
	default:
		advice = "This revision is available in no other member, so nothing moves: correct the template, or what its pods depend on"
	}
	causes := p.saying(func(s *site) string {
		switch {
		case s.unavailable != nil:
			return s.unavailable.Message
		case s.failing > 0:
			return s.whyUnavailable()
		}
		return ""
	})
	return fmt.Sprintf("replicas have been unavailable for %s: %s. %s", p.unavailableAfter, causes, advice)
}
