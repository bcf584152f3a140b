package protocol_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shoal.dev/shoal/internal/protocol"
)

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func TestSetClocks(t *testing.T) {
	// A probe has a letter for each member: + answers, - is silent, p has lost its proxy, and a space is not probed.
	type probe struct {
		second  int
		results string
	}
	tests := map[string]struct {
		regions string
		probes  []probe
		// want is the first member's clocks, in seconds.
		want string
	}{
		"one of three falls silent":          {"   ", []probe{{0, "+++"}, {10, "-++"}}, "silent 10, clock 10"},
		"the others are not probed yet":      {"   ", []probe{{0, "+++"}, {10, "-  "}}, "silent 10"},
		"one has never been probed":          {"   ", []probe{{10, "-+ "}}, "silent 10"},
		"nobody answers":                     {"   ", []probe{{0, "+++"}, {10, "---"}, {900, "---"}}, "silent 10"},
		"the last one falls silent too":      {"  ", []probe{{0, "++"}, {10, "-+"}, {20, "--"}}, "silent 10"},
		"one returns from a blackout":        {"   ", []probe{{10, "---"}, {600, "-+-"}}, "silent 10, clock 600, held 900"},
		"two regions are no majority":        {"  ", []probe{{10, "--"}, {600, "-+"}}, "silent 10, clock 600"},
		"two of three together":              {"   ", []probe{{0, "+++"}, {10, "-++"}, {20, "--+"}}, "silent 10, clock 10, held 310"},
		"two of three, far apart":            {"   ", []probe{{0, "+++"}, {10, "-++"}, {200, "--+"}}, "silent 10, clock 10"},
		"two members of one region":          {"xxyz", []probe{{0, "++++"}, {10, "--++"}}, "silent 10, clock 10"},
		"half of the regions":                {"wxyz", []probe{{0, "++++"}, {10, "--++"}}, "silent 10, clock 10"},
		"only its proxy is known to be down": {"   ", []probe{{0, "+++"}, {10, "p++"}}, "silent 10, clock 10, held 310"},
		"a blip":                             {"  ", []probe{{10, "-+"}, {12, "++"}}, ""},
		"a return":                           {"  ", []probe{{10, "-+"}, {50, "++"}}, "stable 110"},
		"each flap doubles the wait":         {"  ", []probe{{0, "-+"}, {20, "++"}, {40, "-+"}, {60, "++"}, {80, "-+"}, {100, "++"}}, "stable 340"},
		"a long calm forgets the flaps":      {"  ", []probe{{0, "-+"}, {20, "++"}, {40, "-+"}, {60, "++"}, {5000, "-+"}, {5020, "++"}}, "stable 5080"},
		"a blip while settling is no flap":   {"  ", []probe{{0, "-+"}, {20, "++"}, {40, "-+"}, {41, "++"}}, "stable 80"},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			results := make([]protocol.ProbeResult, len(test.regions))
			for _, probe := range test.probes {
				now := epoch.Add(time.Duration(probe.second) * time.Second)
				for i, result := range probe.results {
					p := &results[i]
					p.Name, p.Region = strconv.Itoa(i), strings.TrimSpace(test.regions[i:i+1])
					if result == ' ' {
						continue
					}
					if p.ProbedAt.IsZero() || p.Answers != (result == '+') {
						p.Answers, p.Since = result == '+', now
					}
					p.ProbedAt, p.ProxyUnreachable = now, result == 'p'
				}
				protocol.SetClocks(now, results, protocol.Timing{MassFailureHold: 5 * time.Minute, MemberStableAfter: time.Minute})
			}
			var got []string
			note := func(name string, at *metav1.MicroTime) {
				if at != nil {
					got = append(got, fmt.Sprint(name, " ", at.Sub(epoch).Seconds()))
				}
			}
			c := results[0].Clocks
			note("silent", c.SilentSince)
			note("clock", c.FailoverClockStart)
			note("held", c.FailoverHeldUntil)
			note("stable", c.StableAt)
			if got := strings.Join(got, ", "); got != test.want {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}
