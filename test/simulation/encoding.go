package simulation

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"

	yamlnode "go.yaml.in/yaml/v3"
	"sigs.k8s.io/yaml"

	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// storedHistory is a History as a file has it.
type storedHistory struct {
	Seed    uint64   `json:"seed"`
	Setup   []action `json:"setup"`
	Actions []action `json:"actions"`
}

// String returns the "history" field of a file in testdata. It is YAML, with one action on each line.
func (h History) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "history:\n  seed: %d\n  setup:\n", h.Seed)
	for _, a := range h.setup {
		fmt.Fprintf(&text, "  - %s\n", a)
	}
	text.WriteString("  actions:\n")
	for _, a := range h.actions {
		fmt.Fprintf(&text, "  - %s\n", a)
	}
	return text.String()
}

// UnmarshalJSON refuses unknown fields, so that a renamed field cannot silently change a stored history.
func (h *History) UnmarshalJSON(data []byte) error {
	var stored storedHistory
	err := yaml.UnmarshalStrict(data, &stored)
	*h = History{Seed: stored.Seed, setup: stored.Setup, actions: stored.Actions}
	return err
}

// String returns the action as one line of YAML.
func (a action) String() string {
	var node yamlnode.Node
	if err := yamlnode.Unmarshal([]byte(asJSON{a}.String()), &node); err != nil {
		panic(err)
	}
	unquote(&node)
	line, err := yamlnode.Marshal(&node)
	if err != nil {
		panic(err)
	}
	return strings.TrimSpace(string(line))
}

// unquote leaves only the quotes that YAML needs.
func unquote(node *yamlnode.Node) {
	node.Style &^= yamlnode.DoubleQuotedStyle
	for _, child := range node.Content {
		unquote(child)
	}
}

// asJSON puts off encoding a value until it is printed.
type asJSON struct{ value any }

func (j asJSON) String() string {
	text, _ := json.Marshal(j.value)
	return string(text)
}

// duration is stored as text, such as "1m30s".
type duration time.Duration

func (d duration) MarshalText() ([]byte, error) { return []byte(time.Duration(d).String()), nil }

func (d *duration) UnmarshalText(text []byte) error {
	parsed, err := time.ParseDuration(string(text))
	*d = duration(parsed)
	return err
}

// manifest is a workload of any kind.
type manifest struct{ v1.Workload }

type storedManifest struct {
	Kind     string          `json:"kind"`
	Metadata json.RawMessage `json:"metadata"`
	Spec     json.RawMessage `json:"spec"`
}

// MarshalJSON adds the kind, and leaves the status out.
func (m manifest) MarshalJSON() ([]byte, error) {
	stored := storedManifest{Kind: m.WorkloadKind()}
	if err := json.Unmarshal([]byte(asJSON{m.Workload}.String()), &stored); err != nil {
		return nil, err
	}
	return json.Marshal(stored)
}

func (m *manifest) UnmarshalJSON(data []byte) error {
	var stored storedManifest
	if err := json.Unmarshal(data, &stored); err != nil {
		return err
	}
	kind, err := kinds.Named(stored.Kind)
	if err != nil {
		return err
	}
	m.Workload = kind.New()
	return yaml.UnmarshalStrict(data, m.Workload)
}
