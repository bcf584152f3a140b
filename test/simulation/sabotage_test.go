package simulation

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"shoal.dev/shoal/scheduler"
)

// eachMember plans from an input in which every member has been changed.
func eachMember(change func(*scheduler.Member)) func(scheduler.Input) scheduler.Decision {
	return func(in scheduler.Input) scheduler.Decision {
		for i := range in.Members {
			change(&in.Members[i])
		}
		return scheduler.Plan(in)
	}
}

// eachStep changes every step that was planned.
func eachStep(change func(*scheduler.Step, *scheduler.Decision)) func(scheduler.Input) scheduler.Decision {
	return func(in scheduler.Input) scheduler.Decision {
		decision := scheduler.Plan(in)
		for i := range decision.Steps {
			change(&decision.Steps[i], &decision)
		}
		return decision
	}
}

func TestDeliberateFaultsAreCaught(t *testing.T) {
	tests := map[string]struct {
		plan func(scheduler.Input) scheduler.Decision
		want Promise
		// from is the seed at which to begin looking for a fault that few histories show.
		from uint64
	}{
		"a shrink does not wait for the replacements": {want: NoWorse, plan: eachStep(func(s *scheduler.Step, d *scheduler.Decision) {
			if entry := entryOf(&d.Status, s.Member); entry.Ordinals == nil {
				s.Replicas = min(s.Replicas, entry.DesiredReplicas)
			}
		})},
		"a shrink lands though the copy's status has changed": {want: NoWorse, plan: eachStep(func(s *scheduler.Step, _ *scheduler.Decision) {
			s.Shrinks = false
		})},
		"a silent member reads as empty": {want: Unknown, plan: eachMember(func(m *scheduler.Member) {
			if m.Contact == scheduler.Silent {
				m.Contact, m.Room = scheduler.Answering, scheduler.Room{Known: true}
			}
		})},
		"another's object passes for a copy": {want: OnlyOurs, plan: eachMember(func(m *scheduler.Member) {
			if m.Conflict != "" {
				m.Conflict, m.Copy = "", &scheduler.Copy{Adopting: true, Observed: true}
			}
		})},
		"the status tells the time of the pass": {want: Rest, plan: func(in scheduler.Input) scheduler.Decision {
			decision := scheduler.Plan(in)
			decision.Status.Selector = in.Now.String()
			return decision
		}},
		"every member counts its ordinals from zero": {want: Identity, plan: eachStep(func(s *scheduler.Step, _ *scheduler.Decision) {
			s.FirstOrdinal = 0
		})},
		"a handover leaves the retention policy as it is": {want: KeepsData, plan: eachStep(func(s *scheduler.Step, _ *scheduler.Decision) {
			s.KeepClaims = false
		})},
		"a change of ordinals is sent before it is recorded": {want: Identity, from: 6000, plan: eachStep(func(s *scheduler.Step, _ *scheduler.Decision) {
			s.AfterStatus = false
		})},
		"timers are lost": {want: CarryOn, plan: func(in scheduler.Input) scheduler.Decision {
			decision := scheduler.Plan(in)
			decision.WakeAt = time.Time{}
			return decision
		}},
		"a share has no reason": {want: SayWhy, plan: eachStep(func(s *scheduler.Step, d *scheduler.Decision) {
			entryOf(&d.Status, s.Member).Reason = ""
		})},
		"nothing is written while a member is silent": {want: NoDelay, plan: func(in scheduler.Input) scheduler.Decision {
			decision := scheduler.Plan(in)
			for _, m := range in.Members {
				if m.Contact == scheduler.Silent {
					decision.Steps = nil
				}
			}
			return decision
		}},
	}
	const mostSeeds = 20_000
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			for seed := test.from; seed < test.from+mostSeeds; seed++ {
				h := Draw(seed)
				if broken := h.Run(test.plan, nil); broken == nil || broken.Promise != test.want {
					continue
				}
				report := h.Explain(test.plan, test.want)
				if !strings.Contains(report, string(test.want)) || h.Run(scheduler.Plan, nil) != nil {
					t.Errorf("seed %d does not show the fault alone:\n%s", seed, report)
				}
				t.Log(strings.SplitN(report, "\n", 2)[0])
				return
			}
			t.Errorf("%d histories did not break %q", mostSeeds, test.want)
		})
	}
}

func TestHistoryReplaysAlike(t *testing.T) {
	for seed := range uint64(50) {
		var first, second strings.Builder
		fmt.Fprint(&first, Draw(seed).Run(scheduler.Plan, &first) == nil)
		fmt.Fprint(&second, Draw(seed).Run(scheduler.Plan, &second) == nil)
		if !strings.Contains(first.String(), "status of") || first.String() != second.String() {
			t.Fatalf("seed %d gave\n%s\nand then\n%s", seed, &first, &second)
		}
	}
}
