package command

import (
	"context"
	"io"
	"log/slog"
	"runtime"
	"strings"
	"sync"
	"time"
)

const (
	// libraryVerbosity is the lowest verbosity that turns filterHandler off.
	libraryVerbosity = 2
	// maxErrorsPerMinute limits errors with the same message, because an outage of the host fails every workload's
	// writes.
	maxErrorsPerMinute = 10
)

// newLogHandler logs JSON. The context ends when the process is asked to stop.
func newLogHandler(process context.Context, out io.Writer, verbosity int) slog.Handler {
	handler := slog.NewJSONHandler(out, &slog.HandlerOptions{Level: slog.Level(-verbosity), ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if a.Key == slog.LevelKey {
			if level, ok := a.Value.Any().(slog.Level); ok && level < slog.LevelInfo {
				a.Value = slog.AnyValue(slog.LevelDebug) // It would be "DEBUG+3", which no log store knows.
			}
		}
		return a
	}})
	if verbosity >= libraryVerbosity {
		return handler
	}
	return filterHandler{handler, process, &errorCounter{}}
}

// filterHandler drops the libraries' informational lines, their errors during shutdown, and repeats of one error.
// Neither klog nor controller-runtime can be configured to do that.
type filterHandler struct {
	slog.Handler
	process      context.Context
	errorCounter *errorCounter
}

func (h filterHandler) Handle(ctx context.Context, record slog.Record) error {
	failure := record.Level >= slog.LevelError
	if fromLibrary(record) && (!failure || h.process.Err() != nil) {
		return nil
	}
	if failure {
		switch n := h.errorCounter.count(record.Message, record.Time); {
		case n > maxErrorsPerMinute:
			return nil
		case n == maxErrorsPerMinute:
			record = record.Clone()
			record.AddAttrs(slog.String("note", "further errors with this message are left out for up to a minute"))
		}
	}
	return h.Handler.Handle(ctx, record)
}

func (h filterHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	h.Handler = h.Handler.WithAttrs(attrs)
	return h
}

func (h filterHandler) WithGroup(name string) slog.Handler {
	h.Handler = h.Handler.WithGroup(name)
	return h
}

// fromLibrary looks at the caller, because controller-runtime logs through the same logger that it gives reconcilers.
func fromLibrary(record slog.Record) bool {
	caller, _ := runtime.CallersFrames([]uintptr{record.PC}).Next()
	return !strings.HasPrefix(caller.Function, "shoal.dev/")
}

// errorCounter counts each message, and resets every minute.
type errorCounter struct {
	mu     sync.Mutex
	since  time.Time
	counts map[string]int
}

func (c *errorCounter) count(message string, now time.Time) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.counts == nil || now.Sub(c.since) >= time.Minute {
		c.since, c.counts = now, map[string]int{}
	}
	c.counts[message]++
	return c.counts[message]
}
