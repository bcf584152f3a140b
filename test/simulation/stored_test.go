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

// regressionsDir holds histories that each show a rule without which a promise breaks, too seldom for TestHistories to
// notice.
const regressionsDir = "testdata/regressions"

// storedCase is one file in that folder. It holds the history itself, and so does not depend on what Draw returns.
type storedCase struct {
	// Rule is what Shoal has to do in this history.
	Rule    string             `json:"rule"`
	History simulation.History `json:"history"`

	path string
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

// save stores a failing history in dir, as a regression whose rule is still to be written.
func save(t *testing.T, dir string, h simulation.History) {
	text := fmt.Sprintf("rule:\n%s", h)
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
			if c.Rule == "" {
				t.Errorf("%s must have a rule", c.path)
			}
			if broken := c.History.Run(scheduler.Plan, nil); broken != nil {
				t.Errorf("%s\n%s", c.Rule, c.History.Explain(scheduler.Plan, broken.Promise))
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
