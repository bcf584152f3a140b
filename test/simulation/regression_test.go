package simulation_test

import (
	"fmt"
	"hash/crc32"
	"testing"

	"shoal.dev/shoal/scheduler"
	"shoal.dev/shoal/test/simulation"
)

// rareHistories each show a rule without which a promise breaks, and too seldom for TestHistories to notice.
var rareHistories = []struct {
	seed uint64
	rule string
}{
	{1605, "a copy that was refused is tried again"},
	{23396, "a block's hold on claims ends in the plan that finds it done"},
	{37453, "the same, after other faults"},
	{61767, "a plan follows each write of the status"},
	{81348, "pods that are to stop do not hide a stuck one"},
	{99717, "a restored host takes unclaimed ordinals from a member with a conflict"},
	{138181, "a suspended member's surplus keeps no standby from growing"},
	{160453, "a restored host takes no pod that is stopping for a reason to move an ordinal"},
	{233173, "room during a halt is for the revision that the member runs"},
	{247103, "a write in doubt keeps no member with a conflict in the status"},
	{257312, "a host restored from during a fence moves no running ordinal"},
	{271721, "a set shrinks past two pods that are not Ready"},
	{353131, "a fix reaches a broken ordinal just below the partition"},
	{380731, "a second leader puts no retention policy back while pods stop"},
	{420966, "a shrink may have picked good pods while stranded ones passed for Ready"},
	{425070, "a stranded pod that may have gone excuses no shrink"},
	{505948, "new ordinals leave no hole below a member's surplus"},
	{515071, "a pod that a shrink has picked may turn Ready before it goes"},
	{528512, "a move waits for a target that still runs other ordinals"},
	{694629, "the pods of a deleted set are recorded before any write"},
	{731282, "a copy of two revisions shrinks no further until it has seen the last shrink"},
	{797604, "a write during a halt does not change the revision for which room is predicted"},
	{909346, "a lost member that returns with a conflict is lost no more"},
	{1112413, "a stop-first move does not wait for more than its own replicas to stop"},
	{1214655, "an ordinal whose pod has not been seen may be serving"},
	{1332579, "a copy's Ready pod need not be the stranded one"},
	{1766373, "ordinals stay claimed while a set counts pods that have not been seen"},
	{2321312, "a set that grows again takes no ordinal from a member that runs it"},
	{2406110, "a lost member that returns full is lost no more"},
	{2444190, "a partitioned set's room during a halt is for the revision of its new pods"},
	{3838244, "a move is not undone into a member that runs other ordinals by now"},
	{7623403, "a set's Ready pod need not be the stranded one"},
	{9931526, "a restored host moves no ordinal to a member whose copy has since been removed"},
}

func TestRareHistoriesWithPodFaults(t *testing.T) {
	for seed, rule := range map[uint64]string{
		1773: "a shrink that is under way does not make its own member keep a failing pod",
		9999: "one member's failing pods do not stand in for another's stranded ones",
	} {
		if broken := simulation.Draw(seed).WithPodFaults().Run(scheduler.Plan, nil); broken != nil {
			t.Errorf("%s: seed %d: %v", rule, seed, broken)
		}
	}
}

func TestRareHistories(t *testing.T) {
	drawn := crc32.NewIEEE()
	for _, rare := range rareHistories {
		h := simulation.Draw(rare.seed)
		fmt.Fprint(drawn, h)
		if broken := h.Run(scheduler.Plan, nil); broken != nil {
			t.Errorf("%s: seed %d: %v", rare.rule, rare.seed, broken)
		}
	}
	if got, want := drawn.Sum32(), uint32(0x10a8abfe); got != want {
		t.Errorf("the histories' checksum is %#x, not %#x: if Draw has changed, find seeds that show these rules again", got, want)
	}
}
