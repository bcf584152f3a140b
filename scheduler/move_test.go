package scheduler_test

import (
	"strings"
	"testing"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const kept = "replicas: 6, placement: {rebalance: false, maxSurge: 100%}"

func (f *fleet) moveIs(phase v1.MovePhase, part string) {
	f.t.Helper()
	if move := f.Status().Move; move == nil || move.Phase != phase || !strings.Contains(move.Message, part) {
		f.t.Errorf("the move is %+v, want %s with %q", move, phase, part)
	}
}

func TestMoves(t *testing.T) {
	aToB := v1.MoveRequest{ID: "1", From: "a", To: "b", Replicas: 2}
	stopFirst, undo := aToB, aToB
	stopFirst.StopFirst, undo.Undo = true, true
	sequences{
		"a set is scaled down while its ordinals pass from one member to the next": func(t *testing.T) {
			for policy, then := range map[string]int32{"Parallel": 2, "OrderedReady": 3} {
				f := newFleet(t, roomy, roomy, roomy).start(statefulSet("replicas: 4, podManagementPolicy: " + policy + ", " + deletesClaims +
					", placement: {clusters: [{name: a, weight: 2}, {name: b}, {name: c}]}"))
				f.rangesAfter(0, "0-1/2/3")
				f.b.RejectWrites(minute)
				f.Move(v1.MoveRequest{ID: "1", From: "b", To: "c", Replicas: 1})
				f.Run(second)
				f.b.Taint(v1.TaintCordoned)
				f.a.Taint(v1.TaintFenced)
				f.Run(second)
				f.Scale(2)
				f.Run(second)
				f.Scale(then)
				f.Run(10 * minute)
				f.says("Ready", "True")
				f.want("ordinals", f.ordinals(anyPod)(), "["+"012"[:then]+"]")
			}
		},
		"start first, once only": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment(kept))
			f.Move(aToB)
			f.want("counts", f.phases(minute, f.Counts), "3/3 3/5 1/5")
			f.moveIs(v1.MoveDone, "")
			f.CheckRest()
			f.Annotate(v1.AnnotationMove, "")
			f.countsAfter(minute, "1/5")
		},
		"stop first": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment(kept))
			f.Move(stopFirst)
			f.want("counts", f.phases(minute, f.Counts), "3/3 1/3 1/5")
		},
		"an undo keeps the source's pods": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(deployment(kept))
			pods := f.podsIn("a")
			f.b.BlockScheduling(forever)
			f.Move(aToB)
			f.countsAfter(10*second, "3/5")
			f.moveIs(v1.MoveRunning, "3 of 5 available in b")
			f.Move(undo)
			f.countsAfter(10*second, "3/3")
			f.moveIs(v1.MoveUndone, "")
			f.want("a's pods", f.podsIn("a"), pods)
		},
		"a move waits for room": func(t *testing.T) {
			f := newFleet(t, roomy, 4).start(deployment(kept))
			f.Move(aToB)
			f.countsAfter(minute, "3/3")
			f.moveIs(v1.MoveWaiting, "waiting for room in b, which has room for 4")
			f.b.AddNode(1)
			f.countsAfter(minute, "1/5")
		},
		"an ordinal stops before it starts, and can be put back": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(statefulSet("replicas: 5, " + deletesClaims + ", " + threeToTwo))
			f.Move(aToB)
			f.want("ranges", f.phases(minute, f.Ranges), "0-2/3-4 0/3-4 0/1-4")
			f.moveIs(v1.MoveDone, "")
			f.Move(undo)
			f.rangesAfter(minute, "0-2/3-4")
			f.moveIs(v1.MoveUndone, "")
		},
		"a move and a scale-down leave the taker with ordinals apart from its own": func(t *testing.T) {
			f := newFleet(t, roomy, roomy).start(statefulSet("replicas: 4, placement: {clusters: [{name: a, weight: 3}, {name: b}]}"))
			f.Move(v1.MoveRequest{ID: "1", From: "a", To: "b", Replicas: 3})
			f.Run(second / 2)
			f.Scale(2)
			f.rangesAfter(minute, "none/0-1")
		},
		"a: 0-2, b: 3-4 and full, c: 5-6; ordinal 2 is to leave a": func(t *testing.T) {
			f := newFleet(t, 3, 2, 2).start(statefulSet("replicas: 7"))
			f.c.AddNode(roomy)
			for to, why := range map[string]string{"b": "waiting for room in b", "c": "c holds ordinals 5-6, which ordinal 2 would not adjoin"} {
				f.Move(v1.MoveRequest{ID: to, From: "a", To: to, Replicas: 1})
				f.want("ranges", f.phases(minute, f.Ranges), "0-2/3-4/5-6")
				f.moveIs(v1.MoveWaiting, why)
			}
		},
	}.run(t)
}

func TestRefusedMoves(t *testing.T) {
	const aToB = `{"id": "1", "from": "a", "to": "b", "replicas": 2}`
	tests := []struct{ placement, request, want string }{
		{"", aToB, "set spec.placement.rebalance to false"},
		{"policy: Duplicated", aToB, "Duplicated runs all replicas in every member"},
		{"rebalance: false", `{"id": "1", "from": "a", "to": "b", "replicas": 4}`, "a has 3 replicas of this workload, fewer than the 4 to move"},
		{"rebalance: false", `{"id": "1", "from": "z", "to": "b", "replicas": 1}`, "z has 0 replicas"},
		{"rebalance: false", `{"id": "1", "from": "a", "to": "z", "replicas": 1}`, "z is not a member"},
		{"rebalance: false, clusters: [{name: a}, {name: b, maxReplicas: 4}]", aToB, "b may have at most 4 replicas"},
		{"rebalance: false, clusters: [{name: a, minReplicas: 2}, {name: b}]", aToB, "a must keep its minReplicas of 2"},
		{"rebalance: false", "{", "is not a valid move"},
	}
	for _, test := range tests {
		w := deployment("replicas: 6, placement: {" + test.placement + "}")
		w.Annotations = map[string]string{v1.AnnotationMove: test.request}
		move := plan(w, member("a", running(3)), member("b", running(3))).Status.Move
		if move.Phase != v1.MoveRefused || !strings.Contains(move.Message, test.want) {
			t.Errorf("got %+v, want a refusal with %q", move, test.want)
		}
	}
}
