package simulation_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"hash/crc32"
	"os"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
	"shoal.dev/shoal/test/simulation"
)

const (
	recordFile        = "testdata/decisions.txt"
	recordedHistories = 2000
)

var record = flag.Bool("record", false, "rewrite "+recordFile)

// TestRecordedDecisions shows that a change to the planner, or to the pass around it, has changed no decision.
func TestRecordedDecisions(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(2000))
	got := make([]string, recordedHistories)
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i := range got {
		workers.Go(func() (err error) {
			got[i], err = digestOf(historyOf(uint64(i + 1)))
			return err
		})
	}
	if err := workers.Wait(); err != nil {
		t.Fatal(err)
	}
	if *record {
		if err := os.WriteFile(recordFile, []byte(strings.Join(got, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}

	stored, err := os.ReadFile(recordFile)
	want := strings.Split(strings.TrimSpace(string(stored)), "\n")
	if err != nil || len(want) != len(got) {
		t.Fatalf("%s has %d histories, not %d: %v", recordFile, len(want), len(got), err)
	}
	var decided, worded []int
	for i := range got {
		gotDecisions, _, _ := strings.Cut(got[i], " messages")
		switch {
		case !strings.HasPrefix(want[i], gotDecisions):
			decided = append(decided, i+1)
		case got[i] != want[i]:
			worded = append(worded, i+1)
		}
	}
	if len(decided)+len(worded) > 0 {
		t.Errorf("decisions differ in %d histories, first seeds %v; only messages differ in %d, first seeds %v\n"+
			"If that is intended, run: go test ./test/simulation -run TestRecordedDecisions -record",
			len(decided), decided[:min(5, len(decided))], len(worded), worded[:min(5, len(worded))])
	}
}

// digestOf is one line of the record. Messages have a checksum of their own, so that a new wording can be told from
// a new decision.
func digestOf(h simulation.History) (line string, err error) {
	decisions, messages := crc32.NewIEEE(), crc32.NewIEEE()
	encoder, plans := json.NewEncoder(decisions), 0
	_ = h.Run(func(in scheduler.Input) scheduler.Decision {
		decision := scheduler.Plan(in)
		recorded := decision
		recorded.Status = *decision.Status.DeepCopy()
		for _, message := range messagesOf(&recorded.Status) {
			fmt.Fprintln(messages, *message)
			*message = ""
		}
		if plans++; err == nil {
			err = encoder.Encode(recorded)
		}
		return decision
	}, nil)
	return fmt.Sprintf("seed %d plans %d decisions %08x messages %08x", h.Seed, plans, decisions.Sum32(), messages.Sum32()), err
}

func messagesOf(status *v1.WorkloadStatus) (messages []*string) {
	for i := range status.Clusters {
		messages = append(messages, &status.Clusters[i].Message, &status.Clusters[i].Detail)
		if full := status.Clusters[i].Full; full != nil {
			messages = append(messages, &full.Message)
		}
	}
	for i := range status.Conditions {
		messages = append(messages, &status.Conditions[i].Message)
	}
	for i := range status.Warnings {
		messages = append(messages, &status.Warnings[i])
	}
	if status.Rollout != nil {
		messages = append(messages, &status.Rollout.Message)
	}
	if status.Move != nil {
		messages = append(messages, &status.Move.Message)
	}
	if status.Frozen != nil {
		messages = append(messages, &status.Frozen.Message)
	}
	return messages
}
