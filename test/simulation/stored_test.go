package simulation_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	"shoal.dev/shoal/scheduler"
	"shoal.dev/shoal/test/simulation"
)

const (
	// regressionsDir holds histories that each show a rule without which a promise breaks, too seldom for
	// TestHistories to notice.
	regressionsDir = "testdata/regressions"
	// knownFailuresDir holds histories that break a promise today.
	knownFailuresDir = "testdata/known-failures"
)

// storedCase is one file in either folder. It holds the history itself, and so does not depend on what Draw returns.
type storedCase struct {
	// Rule is what Shoal has to do in this history.
	Rule string `json:"rule"`
	// Failure is set for a known failure only.
	Failure *failure           `json:"failure"`
	History simulation.History `json:"history"`

	path string
}

// failure says exactly how a history fails.
type failure struct {
	Promise simulation.Promise `json:"promise"`
	Detail  string             `json:"detail"`
	// Cause is one sentence for whoever fixes it.
	Cause string `json:"cause"`
}

func (f *failure) matches(broken *simulation.Violation) bool {
	return broken != nil && broken.Promise == f.Promise && broken.Detail == f.Detail
}

func (c storedCase) name() string { return strings.TrimSuffix(filepath.Base(c.path), ".yaml") }

func load(t *testing.T, path string) storedCase {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	c := storedCase{path: path}
	if err := yaml.UnmarshalStrict(data, &c); err != nil {
		t.Fatalf("%s: %v", path, err)
	}
	return c
}

func loadAll(t *testing.T, dir string) (cases []storedCase) {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "*.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range paths {
		cases = append(cases, load(t, path))
	}
	return cases
}

// save stores a failing history in dir, in the form of a known failure whose rule and cause are still to be written.
func save(t *testing.T, dir string, h simulation.History) {
	broken := h.Run(scheduler.Plan, nil)
	text := fmt.Sprintf("rule:\nfailure:\n  promise: %s\n  detail: %q\n  cause:\n%s", broken.Promise, broken.Detail, h)
	path := filepath.Join(dir, fmt.Sprintf("seed-%d.yaml", h.Seed))
	if err := errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		t.Error(err)
		return
	}
	t.Logf("stored in %s", path)
}

func TestRegressions(t *testing.T) {
	cases := loadAll(t, regressionsDir)
	if len(cases) == 0 {
		t.Fatalf("%s is empty", regressionsDir)
	}
	for _, c := range cases {
		t.Run(c.name(), func(t *testing.T) {
			if c.Rule == "" || c.Failure != nil {
				t.Errorf("%s must have a rule and no failure", c.path)
			}
			if broken := c.History.Run(scheduler.Plan, nil); broken != nil {
				t.Errorf("%s\n%s", c.Rule, c.History.Explain(scheduler.Plan, broken.Promise))
			}
		})
	}
}

// With -v, TestKnownFailures prints what happens in each history.
func TestKnownFailures(t *testing.T) {
	for _, c := range loadAll(t, knownFailuresDir) {
		t.Run(c.name(), func(t *testing.T) {
			if c.Rule == "" || c.Failure == nil || c.Failure.Cause == "" {
				t.Fatalf("%s must have a rule, and a failure with its cause", c.path)
			}
			var trace strings.Builder
			broken := c.History.Run(scheduler.Plan, &trace)
			t.Logf("%s\n%s", c.Failure.Cause, &trace)
			switch {
			case broken == nil:
				t.Errorf("%s passes now: delete its failure field, and move it to %s", c.path, regressionsDir)
			case !c.Failure.matches(broken):
				t.Errorf("%s fails in another way: %v\nwant %q: %s", c.path, broken, c.Failure.Promise, c.Failure.Detail)
			}
		})
	}
}

func TestStoredHistoryPlaysLikeTheDrawnOne(t *testing.T) {
	for seed := range uint64(100) {
		drawn := historyOf(seed)
		var stored storedCase
		if err := yaml.UnmarshalStrict([]byte(drawn.String()), &stored); err != nil {
			t.Fatalf("%v\n%s", err, drawn)
		}
		want, _ := digestOf(drawn)
		if got, err := digestOf(stored.History); err != nil || got != want || stored.History.String() != drawn.String() {
			t.Fatalf("got %q, want %q, error %v\nread:\n%sdrawn:\n%s", got, want, err, stored.History, drawn)
		}
	}
}
