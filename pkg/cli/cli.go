// Package cli is the entry point of the shoal command.
package cli

import (
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"shoal.dev/shoal/pkg/cli/internal/command"
)

// Run runs a command line, whose first element is the program's name, and returns the exit code. SIGINT or SIGTERM
// asks the command to stop; a second signal ends the process.
func Run(args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	return command.Execute(ctx, args, genericiooptions.IOStreams{In: stdin, Out: stdout, ErrOut: stderr})
}
