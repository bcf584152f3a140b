package command

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"
)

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
	if o.name == "yaml" {
		text, err := yaml.Marshal(data)
		if err == nil {
			_, err = out.Write(text)
		}
		return err
	}
	encoder := json.NewEncoder(out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(data)
}
