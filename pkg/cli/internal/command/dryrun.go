package command

import (
	"errors"

	"github.com/spf13/cobra"
)

// dryRunMode is the value of --dry-run, as kubectl has it.
type dryRunMode string

const (
	dryRunNone   dryRunMode = ""
	dryRunClient dryRunMode = "client"
	dryRunServer dryRunMode = "server"
)

func (m *dryRunMode) addFlag(cmd *cobra.Command, usage string) {
	cmd.Flags().VarPF(m, "dry-run", "", usage).NoOptDefVal = string(dryRunClient)
	_ = cmd.RegisterFlagCompletionFunc("dry-run", cobra.FixedCompletions([]string{"none", "client", "server"}, cobra.ShellCompDirectiveNoFileComp))
}

func (m *dryRunMode) String() string { return string(*m) }

func (m *dryRunMode) Type() string { return "string" }

func (m *dryRunMode) Set(value string) error {
	switch value {
	case "none", "false":
		*m = dryRunNone
	case "client", "true":
		*m = dryRunClient
	case "server":
		*m = dryRunServer
	default:
		return errors.New("must be none, client or server")
	}
	return nil
}

// suffix is what kubectl adds to a line that reports a change in a dry run.
func (m *dryRunMode) suffix() string {
	switch *m {
	case dryRunClient:
		return " (dry run)"
	case dryRunServer:
		return " (server dry run)"
	}
	return ""
}
