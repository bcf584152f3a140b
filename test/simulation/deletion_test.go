package simulation_test

import (
	"testing"
	"time"

	"shoal.dev/shoal/scheduler"
	"shoal.dev/shoal/test/simulation"
)

// In each case the workload runs 2 pods in a and 2 in b, and b has a backup of that.
func TestDeletion(t *testing.T) {
	type fleet struct {
		*simulation.World
		b   *simulation.Member
		web *simulation.App
	}
	deleteAndRestore := func(orphan, recreate bool) func(fleet) {
		return func(f fleet) {
			f.web.Delete(orphan)
			if f.Run(time.Minute); recreate {
				f.web.Recreate()
			}
			f.Run(time.Minute)
			f.b.Restore()
		}
	}
	tests := map[string]struct {
		events func(fleet)
		counts string
		// kept is how many of the first pods are still running.
		kept int
	}{
		"deleted":                     {func(f fleet) { f.web.Delete(false) }, "-/-", 0},
		"deleted while b is cut off":  {func(f fleet) { f.b.Cut(5 * time.Minute); f.web.Delete(false) }, "-/-", 0},
		"orphaned while b is cut off": {func(f fleet) { f.b.Cut(5 * time.Minute); f.web.Delete(true) }, "2/2", 4},
		"deleted, and b is restored":  {deleteAndRestore(false, false), "-/-", 0},
		"orphaned, and b is restored": {deleteAndRestore(true, false), "2/2", 4},
		"replaced, and b is restored": {deleteAndRestore(false, true), "2/2", 0},
		"a rebuilt host lacks it":     {func(f fleet) { f.RebuildEmpty() }, "2/2", 4},
		"a rebuilt host deletes its frozen workload": {func(f fleet) {
			f.Rebuild()
			f.Run(time.Minute)
			f.web.Delete(false)
		}, "2/2", 4},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			f := fleet{World: simulation.New()}
			f.Join("a", 30)
			f.b, f.web = f.Join("b", 30), f.Apply(deployment("web"))
			f.Run(time.Minute)
			f.b.Backup()
			first := map[int]bool{}
			for _, pod := range f.web.Pods() {
				first[pod.ID] = true
			}

			test.events(f)
			f.CheckRest()
			kept := 0
			for _, pod := range f.web.Pods() {
				if first[pod.ID] {
					kept++
				}
			}
			if got := f.web.Counts(); got != test.counts || kept != test.kept || f.Broken != nil {
				t.Errorf("got %s with %d of the first pods, want %s with %d; broken: %v", got, kept, test.counts, test.kept, f.Broken)
			}
		})
	}
}

func TestDeliberateFaultsOfDeletionAreCaught(t *testing.T) {
	tests := map[string]struct {
		change func(*scheduler.DeletionInput, *scheduler.DeletionDecision)
		want   simulation.Promise
	}{
		"a copy to be orphaned is deleted": {want: simulation.OnlyOurs, change: func(_ *scheduler.DeletionInput, d *scheduler.DeletionDecision) {
			for i := range d.Steps {
				d.Steps[i].Orphan = false
			}
		}},
		"a member that cannot be read is forgotten": {want: simulation.NoStrays, change: func(_ *scheduler.DeletionInput, d *scheduler.DeletionDecision) {
			d.Deferred, d.LeavesCopies = nil, true
		}},
		"another host's copies are deleted": {want: simulation.OnlyOurs, change: func(in *scheduler.DeletionInput, d *scheduler.DeletionDecision) {
			for _, m := range in.Members {
				if d.LeavesCopies && m.Contact == scheduler.Answering && len(m.Objects) > 0 {
					d.Steps = append(d.Steps, scheduler.DeletionStep{Member: m.Cluster.Name, Placeholders: m.Objects[0].Placeholders})
				}
			}
		}},
	}
	const mostSeeds = 2000
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			faulty := func(in scheduler.DeletionInput) scheduler.DeletionDecision {
				decision := scheduler.PlanDeletion(in)
				test.change(&in, &decision)
				return decision
			}
			for seed := range uint64(mostSeeds) {
				h, w := simulation.Draw(seed).WithDeletion(), simulation.New()
				w.PlanDeletion = faulty
				if broken := h.RunIn(w); broken != nil && broken.Promise == test.want && h.Run(scheduler.Plan, nil) == nil {
					return
				}
			}
			t.Errorf("%d histories did not break %q", mostSeeds, test.want)
		})
	}
}
