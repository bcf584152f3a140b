package protocol

import (
	"cmp"
	"time"

	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const (
	// blip is the longest silence after which a member is trusted again at once.
	blip = 3 * time.Second
	// together is how close in time regions must fall silent to count as one event.
	together = time.Minute
	// flapWindow is how soon after becoming stable another outage counts as a flap.
	flapWindow = 10 * time.Minute
	// fewestRegions is the smallest fleet in which the brake holds.
	fewestRegions = 3
)

// Timing holds the controller's settings for the members' clocks.
type Timing struct {
	MassFailureHold   time.Duration
	MemberStableAfter time.Duration
}

// ProbeResult is what probing has shown of one member. Members that cannot be probed have none.
type ProbeResult struct {
	// Name and Region place the member. Without a region it is one of its own.
	Name, Region string
	// ProbedAt is when the last finished probe began. It is zero before the first.
	ProbedAt time.Time
	// Answers is that probe's result. A refusal of credentials is an answer.
	Answers bool
	// Since is when the first probe with this result began.
	Since  time.Time
	Clocks v1.MemberClocks
}

// SetClocks brings the Clocks of the pulses up to date.
func SetClocks(now time.Time, pulses []ProbeResult, timing Timing) {
	var others answers
	allProbed := true
	for i := range pulses {
		switch p := &pulses[i]; {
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
	for i := range pulses {
		if p := &pulses[i]; !p.Answers {
			p.Clocks = inSilence(p.Clocks, others, pulses, timing)
		}
	}
}

// answers holds the earliest Since and ProbedAt of the members that answer. Both are zero if none does.
type answers struct{ since, probedAt time.Time }

// inSilence starts, stops or holds the failover clock of a silent member.
func inSilence(c v1.MemberClocks, others answers, pulses []ProbeResult, timing Timing) v1.MemberClocks {
	if others.since.IsZero() {
		c.FailoverClockStart, c.FailoverHeldUntil = nil, nil
		return c
	}
	switch {
	case c.FailoverClockStart != nil:
	case others.probedAt.Before(c.SilentSince.Time):
		return c // The others may have fallen silent too, and not have been found out yet.
	case others.since.Sub(c.SilentSince.Time) > blip:
		// Nobody answered meanwhile, so all regions were silent together.
		c.FailoverClockStart = util.MicroStamp(others.since)
		if _, all := silentRegions(pulses, c.SilentSince.Time); all >= fewestRegions {
			c.FailoverHeldUntil = util.MicroStamp(others.since.Add(timing.MassFailureHold))
		}
	default:
		c.FailoverClockStart = c.SilentSince
	}
	if c.FailoverHeldUntil == nil {
		if silent, all := silentRegions(pulses, c.SilentSince.Time); all >= fewestRegions && 2*silent > all {
			c.FailoverHeldUntil = util.MicroStamp(c.FailoverClockStart.Add(timing.MassFailureHold))
		}
	}
	return c
}

func afterAnswer(now time.Time, c v1.MemberClocks, timing Timing) v1.MemberClocks {
	next := v1.MemberClocks{StableAt: c.StableAt, Flaps: c.Flaps}
	if c.SilentSince == nil || now.Sub(c.SilentSince.Time) < blip {
		return next
	}
	next.Flaps = 0
	if c.StableAt != nil && c.SilentSince.Sub(c.StableAt.Time) < flapWindow {
		next.Flaps = c.Flaps + 1
	}
	next.StableAt = util.MicroStamp(now.Add(util.BackOff(timing.MemberStableAfter, next.Flaps, 16*timing.MemberStableAfter)))
	return next
}

// silentRegions counts the regions whose members all fell silent around the given time, and all regions.
func silentRegions(pulses []ProbeResult, around time.Time) (silent, all int) {
	spared := map[string]bool{}
	for i := range pulses {
		p := &pulses[i]
		region := cmp.Or(p.Region, "member "+p.Name)
		spared[region] = spared[region] || p.Answers || p.Clocks.SilentSince.Sub(around).Abs() > together
	}
	for _, isSpared := range spared {
		if !isSpared {
			silent++
		}
	}
	return silent, len(spared)
}
