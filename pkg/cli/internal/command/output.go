package command

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"
)

// unescapedControls are the characters that can control a terminal, and that Go's JSON encoder leaves as they are.
var unescapedControls = regexp.MustCompile(`[\x{7f}-\x{9f}]`)

// outputFormat is the value of -o.
type outputFormat struct {
	name    string
	allowed []string
}

// addFlag adds -o, which takes json, yaml and the command's own formats.
func (o *outputFormat) addFlag(cmd *cobra.Command, extra ...string) {
	o.allowed = append([]string{"json", "yaml"}, extra...)
	cmd.Flags().VarP(o, "output", "o", "Output format: "+strings.Join(o.allowed, ", "))
	_ = cmd.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(o.allowed, cobra.ShellCompDirectiveNoFileComp))
}

func (o *outputFormat) String() string { return o.name }

func (o *outputFormat) Type() string { return "string" }

func (o *outputFormat) Set(name string) error {
	if !slices.Contains(o.allowed, name) {
		return fmt.Errorf("the formats are %s", strings.Join(o.allowed, ", "))
	}
	o.name = name
	return nil
}

// isData is true for a format that programs read.
func (o *outputFormat) isData() bool { return o.name == "json" || o.name == "yaml" }

// encode writes data as JSON or YAML.
func (o *outputFormat) encode(out io.Writer, data any) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(data); err != nil {
		return err
	}
	encoded := unescapedControls.ReplaceAllFunc(text.Bytes(), func(control []byte) []byte { return fmt.Appendf(nil, `\u%04x`, bytes.Runes(control)[0]) })
	if o.name == "yaml" {
		var err error
		if encoded, err = yaml.JSONToYAML(encoded); err != nil {
			return err
		}
	}
	_, err := out.Write(encoded)
	return err
}
