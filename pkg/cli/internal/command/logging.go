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
	// libraryVerbosity is the least that shows what the libraries say, and every error.
	libraryVerbosity = 2
	// repeatsPerMinute bounds the errors of one message, for an outage of the host fails every workload's writes.
	repeatsPerMinute = 10
)

// newLogHandler logs JSON. stopping is closed when the process has been asked to end.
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
	return quietHandler{handler, process, &repeats{}}
}

// quietHandler leaves out what tells an operator nothing: the libraries' account of their starting and stopping, the
// errors that stopping causes in them, and floods of one error.
type quietHandler struct {
	slog.Handler
	process context.Context
	repeats *repeats
}

func (h quietHandler) Handle(ctx context.Context, record slog.Record) error {
	failure := record.Level >= slog.LevelError
	if fromLibrary(record) && (!failure || h.process.Err() != nil) {
		return nil
	}
	if failure {
		switch n := h.repeats.count(record.Message, record.Time); {
		case n > repeatsPerMinute:
			return nil
		case n == repeatsPerMinute:
			record = record.Clone()
			record.AddAttrs(slog.String("note", "further errors with this message are left out for up to a minute"))
		}
	}
	return h.Handler.Handle(ctx, record)
}

func (h quietHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	h.Handler = h.Handler.WithAttrs(attrs)
	return h
}

func (h quietHandler) WithGroup(name string) slog.Handler {
	h.Handler = h.Handler.WithGroup(name)
	return h
}

// fromLibrary goes by the caller, since controller-runtime logs through the same logger that it gives reconcilers.
func fromLibrary(record slog.Record) bool {
	caller, _ := runtime.CallersFrames([]uintptr{record.PC}).Next()
	return !strings.HasPrefix(caller.Function, "shoal.dev/")
}

// repeats counts messages, and starts afresh each minute.
type repeats struct {
	mu     sync.Mutex
	since  time.Time
	counts map[string]int
}

func (r *repeats) count(message string, now time.Time) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.counts == nil || now.Sub(r.since) >= time.Minute {
		r.since, r.counts = now, map[string]int{}
	}
	r.counts[message]++
	return r.counts[message]
}
