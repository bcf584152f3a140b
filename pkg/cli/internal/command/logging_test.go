package command

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestLogHandler(t *testing.T) {
	ours, library := reflect.ValueOf(newLogHandler).Pointer()+1, reflect.ValueOf(cmp.Diff).Pointer()+1
	start := time.Now()
	line := func(caller uintptr, level slog.Level, message string) []slog.Record {
		return []slog.Record{slog.NewRecord(start, level, message, caller)}
	}
	mixed := slices.Concat(line(ours, -1, "wrote"), line(ours, slog.LevelInfo, "leading"), line(ours, slog.LevelError, "refused"),
		line(library, slog.LevelInfo, "starting"), line(library, slog.LevelError, "canceled"))
	flood := slices.Concat(slices.Repeat(line(ours, slog.LevelError, "refused"), 50), line(ours, slog.LevelError, "other"),
		[]slog.Record{slog.NewRecord(start.Add(time.Minute), slog.LevelError, "refused", ours)})

	for name, test := range map[string]struct {
		verbosity int
		stopping  bool
		records   []slog.Record
		want      []string
	}{
		"by default":     {0, false, mixed, []string{"INFO leading", "ERROR refused", "ERROR canceled"}},
		"while stopping": {0, true, mixed, []string{"INFO leading", "ERROR refused"}},
		"at 1":           {1, false, mixed, []string{"DEBUG wrote", "INFO leading", "ERROR refused", "ERROR canceled"}},
		"at 2":           {2, true, mixed, []string{"DEBUG wrote", "INFO leading", "ERROR refused", "INFO starting", "ERROR canceled"}},
		"a flood": {0, false, flood, append(slices.Repeat([]string{"ERROR refused"}, 9),
			"ERROR refused further errors with this message are left out for up to a minute", "ERROR other", "ERROR refused")},
	} {
		var out bytes.Buffer
		process, stop := context.WithCancel(t.Context())
		defer stop()
		if test.stopping {
			stop()
		}
		handler := newLogHandler(process, &out, test.verbosity)
		for _, record := range test.records {
			if derived := handler.WithAttrs([]slog.Attr{slog.String("member", "a")}); derived.Enabled(t.Context(), record.Level) {
				if err := derived.Handle(t.Context(), record); err != nil {
					t.Fatal(err)
				}
			}
		}
		var got []string
		for text := range strings.Lines(out.String()) {
			var entry struct{ Level, Msg, Note string }
			if err := json.Unmarshal([]byte(text), &entry); err != nil {
				t.Fatal(err)
			}
			got = append(got, strings.TrimSpace(entry.Level+" "+entry.Msg+" "+entry.Note))
		}
		if diff := cmp.Diff(test.want, got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}
