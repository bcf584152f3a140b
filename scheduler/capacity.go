package scheduler

import (
	"fmt"
	"time"

	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const (
	// refusalGrace lets a quota catch up with pods that have just gone, before a refusal counts.
	refusalGrace  = 5 * time.Second
	shortestRetry = 10 * time.Second
	longestRetry  = 30 * time.Minute
)

// measureCapacity finds how many replicas each member can hold, from its predicted room and from what was seen.
func (p *plan) measureCapacity() {
	for _, s := range p.sites {
		s.capacity = unbounded
		if s.known {
			p.measure(s)
		}
	}
}

func (p *plan) measure(s *site) {
	if p.autoFailover {
		for _, pod := range s.Pods.Stranded {
			if p.due(pod.Since.Add(p.failoverAfter)) {
				s.lostPods++
			}
		}
	}
	if s.Room.Known {
		s.capacity = min(unbounded, int(s.Room.Held)+int(s.Room.Free))
	}

	// What was found to fit stays until it is seen not to: a prediction limits growth only.
	granted := s.high
	if s.last != &noHistory {
		granted = min(granted, int(s.last.DesiredReplicas-s.last.PendingReplicas))
	}
	if p.restarting() && s.last.Reason == v1.ReasonNoRoom {
		s.capacity = min(s.capacity, int(s.last.DesiredReplicas-s.last.PendingReplicas)) // Others have yet to reserve theirs.
	}
	seen := p.observeFull(s)
	if seen == nil && !s.refitting() {
		s.capacity = max(s.capacity, granted)
	}
	if seen != nil || s.last.PendingReplicas > 0 {
		s.stuck = max(0, s.count-int(s.Pods.Bound))
	}
	if p.rememberFull(s, seen) {
		s.capacity = min(s.capacity, max(int(s.full.Replicas), int(s.Pods.Bound)))
	}

	if s.lostPods > 0 {
		lost := max(0, s.lostPods-p.leaving(s))
		s.capacity = max(0, min(s.capacity, s.count)-lost)
		s.stuck += lost
		if s.capacity == 0 && s.lostAt == nil {
			s.lostAt = util.Stamp(p.Now)
		}
	}
	if p.hasData && !p.autoFailover {
		s.capacity = max(s.capacity, granted)
	}
}

// leaving counts the bound pods that a shrink has yet to delete. Lost pods go first, so the count has already paid
// for that many of them.
func (p *plan) leaving(s *site) int {
	return when(s.Copy != nil && !p.mixed(s), max(0, int(s.Pods.Bound)-s.count))
}

// refitting is true when running pods are too small to stand for replicas of the new template.
func (s *site) refitting() bool { return s.Room.Known && s.Room.Held < s.Pods.Bound }

// observeFull returns the limit that the member shows now, if any.
func (p *plan) observeFull(s *site) *v1.ObservedLimit {
	if s.Rejection != "" && int(s.last.DesiredReplicas) > s.count {
		return &v1.ObservedLimit{Replicas: int32(s.count), Message: s.Rejection, Rejected: true}
	}
	// Surge and terminating pods are passing: only a count that is short without them says anything.
	holds := s.Pods.Bound + s.Pods.Terminating
	if s.Copy == nil || s.update != nil || int(holds) >= s.count {
		return nil
	}
	if s.Copy.Refusal != "" && p.due(s.Copy.RefusedSince.Add(min(refusalGrace, p.unschedulableAfter))) {
		return &v1.ObservedLimit{Replicas: holds, Message: "pods were refused: " + s.Copy.Refusal}
	}
	if waiting := s.Pods.Unschedulable; len(waiting) > 0 && p.due(waiting[0].Add(p.patience(s))) {
		return &v1.ObservedLimit{Replicas: holds, Message: fmt.Sprintf("pods were Unschedulable for %s: %s",
			p.patience(s), s.Pods.UnschedulableMessage)}
	}
	return nil
}

// patience is how long pods may wait for a node in the member.
func (p *plan) patience(s *site) time.Duration {
	if scaling := s.Cluster.Spec.NodeAutoscaling; scaling != nil {
		return durationOr(scaling.Timeout, 5*time.Minute)
	}
	return p.unschedulableAfter
}

// rememberFull keeps an observed limit after its pods have been taken away, for a time that doubles with each failed
// retry. It reports whether the limit holds now.
func (p *plan) rememberFull(s *site, seen *v1.ObservedLimit) bool {
	last := s.full
	if last != nil && (p.last.UpdateRevision != p.Revision || last.Rejected && p.edited()) {
		last = nil
	}
	s.full = nil

	switch {
	case seen != nil:
		if s.Room.Known && s.Room.Free == 0 && !seen.Rejected {
			return false // The prediction explains it, and will say at once when there is room again.
		}
		if last != nil {
			seen.Attempts = last.Attempts
			if last.RetryAt != nil {
				seen.Attempts++
			} else if last.Rejected == seen.Rejected {
				seen.Message = last.Message // A refusal names another pod each time.
			}
		}
		s.full = seen
		return true
	case last == nil, s.Pods.Bound > last.Replicas, last.Rejected && s.count > int(last.Replicas):
		return false
	}

	s.full = new(*last)
	if last.RetryAt == nil {
		s.full.RetryAt = util.Stamp(p.Now.Add(util.BackOff(max(2*p.patience(s), shortestRetry), last.Attempts, longestRetry)))
	}
	return !p.due(s.full.RetryAt.Time)
}

func (p *plan) retryDue(limit *v1.ObservedLimit) bool {
	return limit != nil && limit.RetryAt != nil && !limit.RetryAt.After(p.Now)
}

// whyNoRoom says what bounds the member's capacity.
func (p *plan) whyNoRoom(s *site) string {
	switch {
	case s.unavailable != nil && s.capacity >= int(s.unavailable.Replicas):
		return fmt.Sprintf("room for %d: %s", s.capacity, p.describeUnavailable(s))
	case s.lostPods > 0:
		return fmt.Sprintf("%s on nodes that have not been Ready for %s", util.Pluralize(s.lostPods, "replica"), p.failoverAfter)
	case s.full != nil && s.full.RetryAt != nil && s.full.RetryAt.After(p.Now):
		return fmt.Sprintf("room for %d; tried again at %s; %s", s.capacity, util.FormatTime(s.full.RetryAt.Time), s.full.Message)
	case s.full != nil && s.full.RetryAt == nil:
		return fmt.Sprintf("room for %d; %s", s.capacity, s.full.Message)
	case s.Room.Bound != "":
		return fmt.Sprintf("room for %d: %s", s.capacity, s.Room.Bound)
	}
	return fmt.Sprintf("room for %d", s.capacity)
}

// roomClaims asks for the room of what was found to fit.
func (p *plan) roomClaims() []Claim {
	claims := make([]Claim, 0, p.countSites(func(s *site) bool { return s.share > 0 }))
	for _, s := range p.sites {
		claim := Claim{Member: s.name, Replicas: int32(s.share - s.pending), Placeholders: int32(s.placeholders), WantsMore: s.wantsRoom}
		if s.trial {
			claim.Replicas = 1
		}
		if s.known && !p.handsOff() && (claim.Replicas+claim.Placeholders > 0 || claim.WantsMore) {
			claims = append(claims, claim)
		}
	}
	return claims
}
