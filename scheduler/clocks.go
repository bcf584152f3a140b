package scheduler

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const (
	// blip is the longest silence after which a member is trusted again at once.
	blip = 3 * time.Second
	// together is how close in time regions must fall silent to count as one event.
	together = time.Minute
	// flapWindow is how soon after becoming stable another outage counts as a flap.
	flapWindow = 10 * time.Minute
)

// Timing holds the controller's settings for the members' clocks.
type Timing struct {
	MassFailureHold   time.Duration
	MemberStableAfter time.Duration
}

// Pulse is what probing has shown of one member. Members that cannot be probed have none.
type Pulse struct {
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
func SetClocks(now time.Time, pulses []Pulse, timing Timing) {
	var firstAnswer, leastRecentProbe time.Time
	allProbed := true
	for i := range pulses {
		switch p := &pulses[i]; {
		case p.ProbedAt.IsZero():
			allProbed = false
		case p.Answers:
			p.Clocks = afterAnswer(now, p.Clocks, timing)
			firstAnswer, leastRecentProbe = earliest(firstAnswer, p.Since), earliest(leastRecentProbe, p.ProbedAt)
		case p.Clocks.SilentSince == nil:
			p.Clocks.SilentSince = microStamp(p.Since)
		}
	}
	if !allProbed {
		return
	}

	for i := range pulses {
		p := &pulses[i]
		c := &p.Clocks
		switch {
		case p.Answers:
			continue
		case firstAnswer.IsZero():
			c.FailoverClockStart, c.FailoverHeldUntil = nil, nil
			continue
		case c.FailoverClockStart != nil:
		case leastRecentProbe.Before(c.SilentSince.Time):
			continue // The others may have fallen silent too, and not have been found out yet.
		case firstAnswer.Sub(c.SilentSince.Time) > blip:
			// Nobody answered meanwhile, so all regions were silent together.
			c.FailoverClockStart = microStamp(firstAnswer)
			if _, all := silentRegions(pulses, c.SilentSince.Time); all >= 3 {
				c.FailoverHeldUntil = microStamp(firstAnswer.Add(timing.MassFailureHold))
			}
		default:
			c.FailoverClockStart = c.SilentSince
		}
		if c.FailoverHeldUntil == nil {
			if silent, all := silentRegions(pulses, c.SilentSince.Time); all >= 3 && 2*silent > all {
				c.FailoverHeldUntil = microStamp(c.FailoverClockStart.Add(timing.MassFailureHold))
			}
		}
	}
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
	next.StableAt = microStamp(now.Add(backOff(timing.MemberStableAfter, next.Flaps, 16*timing.MemberStableAfter)))
	return next
}

// silentRegions counts the regions whose members all fell silent around the given time, and all regions.
func silentRegions(pulses []Pulse, around time.Time) (silent, all int) {
	spared := map[string]bool{}
	for i := range pulses {
		p := &pulses[i]
		region := cmp.Or(p.Region, "member "+p.Name)
		spared[region] = spared[region] || p.Answers || p.Clocks.SilentSince.Sub(around).Abs() > together
	}
	for _, isSpared := range spared {
		silent += when(!isSpared, 1)
	}
	return silent, len(spared)
}

func earliest(a, b time.Time) time.Time {
	if a.IsZero() || b.Before(a) {
		return b
	}
	return a
}

// stamp and microStamp round as storage does, so that a status that is read back equals the one written.
func stamp(t time.Time) *metav1.Time { return &metav1.Time{Time: t.Truncate(time.Second)} }

func microStamp(t time.Time) *metav1.MicroTime {
	return &metav1.MicroTime{Time: t.Truncate(time.Microsecond)}
}

// backOff doubles base for each attempt, up to most.
func backOff(base time.Duration, attempts int32, most time.Duration) time.Duration {
	return min(base<<min(attempts, 12), max(base, most))
}
