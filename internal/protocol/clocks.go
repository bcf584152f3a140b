package protocol

import (
	"cmp"
	"time"

	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const (
	// maxIgnoredOutage is the longest outage after which a member is trusted again at once.
	maxIgnoredOutage = 3 * time.Second
	// massFailureWindow is how close in time regions must become unreachable to count as one event.
	massFailureWindow = time.Minute
	// flapWindow is how soon after becoming stable another outage counts as a flap.
	flapWindow = 10 * time.Minute
	// minRegionsForHold is the fewest regions that a fleet needs for failover to be held after a mass failure.
	minRegionsForHold = 3
)

// Timing holds the controller's settings for the members' clocks.
type Timing struct {
	MassFailureHold   time.Duration
	MemberStableAfter time.Duration
}

// ProbeResult is what probing has shown of one member. Members that cannot be probed have none.
type ProbeResult struct {
	// Name and Region place the member. A member without a region counts as a region of its own.
	Name, Region string
	// ProbedAt is when the last finished probe began. It is zero before the first.
	ProbedAt time.Time
	// Answers is that probe's result. A refusal of credentials is an answer.
	Answers bool
	// ProxyUnreachable is true when the probe did not even reach the member's proxy, and so says nothing of the member.
	ProxyUnreachable bool
	// Since is when the first probe with this result began.
	Since  time.Time
	Clocks v1.MemberClocks
}

// SetClocks brings the Clocks of the results up to date.
func SetClocks(now time.Time, results []ProbeResult, timing Timing) {
	var others answering
	allProbed := true
	for i := range results {
		switch p := &results[i]; {
		case p.ProbedAt.IsZero():
			allProbed = false
		case p.Answers:
			p.Clocks = afterAnswer(now, p.Clocks, timing)
			others.since = util.Earliest(others.since, p.Since)
			others.probedAt = util.Earliest(others.probedAt, p.ProbedAt)
		case p.Clocks.SilentSince == nil:
			p.Clocks.SilentSince = util.MicroStamp(p.Since)
		}
	}
	if !allProbed {
		return
	}
	for i := range results {
		if p := &results[i]; !p.Answers {
			p.Clocks = whileUnreachable(p, others, results, timing)
		}
	}
}

// answering holds the earliest Since and ProbedAt of the members that answer. Both are zero if none does.
type answering struct{ since, probedAt time.Time }

// whileUnreachable starts, stops or holds the failover clock of an unreachable member.
func whileUnreachable(p *ProbeResult, others answering, results []ProbeResult, timing Timing) v1.MemberClocks {
	c := p.Clocks
	if others.since.IsZero() {
		c.FailoverClockStart, c.FailoverHeldUntil = nil, nil
		return c
	}
	switch {
	case c.FailoverClockStart != nil:
	case others.probedAt.Before(c.SilentSince.Time):
		return c // The others may be unreachable too, and not have been probed since.
	case others.since.Sub(c.SilentSince.Time) > maxIgnoredOutage:
		// No member answered meanwhile, so all regions were unreachable together.
		c.FailoverClockStart = util.MicroStamp(others.since)
		if _, all := unreachableRegions(results, c.SilentSince.Time); all >= minRegionsForHold {
			c.FailoverHeldUntil = util.MicroStamp(others.since.Add(timing.MassFailureHold))
		}
	default:
		c.FailoverClockStart = c.SilentSince
	}
	if c.FailoverHeldUntil == nil {
		unreachable, all := unreachableRegions(results, c.SilentSince.Time)
		if p.ProxyUnreachable || all >= minRegionsForHold && 2*unreachable > all {
			c.FailoverHeldUntil = util.MicroStamp(c.FailoverClockStart.Add(timing.MassFailureHold))
		}
	}
	return c
}

func afterAnswer(now time.Time, c v1.MemberClocks, timing Timing) v1.MemberClocks {
	next := v1.MemberClocks{StableAt: c.StableAt, Flaps: c.Flaps}
	if c.SilentSince == nil || now.Sub(c.SilentSince.Time) < maxIgnoredOutage {
		return next
	}
	next.Flaps = 0
	if c.StableAt != nil && c.SilentSince.Sub(c.StableAt.Time) < flapWindow {
		next.Flaps = c.Flaps + 1
	}
	next.StableAt = util.MicroStamp(now.Add(util.BackOff(timing.MemberStableAfter, next.Flaps, 16*timing.MemberStableAfter)))
	return next
}

// unreachableRegions counts the regions whose members all became unreachable around the given time, and all regions.
func unreachableRegions(results []ProbeResult, around time.Time) (unreachable, all int) {
	unaffected := map[string]bool{}
	for i := range results {
		p := &results[i]
		region := cmp.Or(p.Region, "member "+p.Name)
		unaffected[region] = unaffected[region] || p.Answers || p.Clocks.SilentSince.Sub(around).Abs() > massFailureWindow
	}
	for _, isUnaffected := range unaffected {
		if !isUnaffected {
			unreachable++
		}
	}
	return unreachable, len(unaffected)
}
