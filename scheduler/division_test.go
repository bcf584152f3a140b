package scheduler_test

import (
	"slices"
	"strconv"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"shoal.dev/shoal/scheduler"
)

type members = []scheduler.Member

func tainted(key string, effect corev1.TaintEffect) func(*scheduler.Member) {
	return func(m *scheduler.Member) {
		m.Cluster.Spec.Taints = append(m.Cluster.Spec.Taints, corev1.Taint{Key: key, Effect: effect})
	}
}

func TestDivision(t *testing.T) {
	two, three := members{member("a"), member("b")}, members{member("a"), member("b"), member("c")}
	regions := members{member("a", inRegion("x")), member("b", inRegion("x")), member("c", inRegion("y"))}
	tests := map[string]struct {
		spec    string
		members members
		want    string
		// says holds, for a member or a condition, part of what the status must say.
		says map[string]string
	}{
		"2 replicas at 2:1": {
			spec: "replicas: 2, placement: {clusters: [{name: a, weight: 2}, {name: b}]}", members: two,
			want: "1/1", says: map[string]string{"a": "Weight: weight 2 of 3"},
		},
		"fewer replicas than members": {
			spec: "replicas: 1, placement: {clusters: [{name: a, weight: 2}, {name: b}]}", members: two,
			want: "1/0", says: map[string]string{"b": "Weight: no replica: its part of 1 replica, at weight 1 of 3, rounds down to 0"},
		},
		"10 replicas; a: weight 2, min 2, max 6; b: weight 3, min 4, max 8": {
			spec: `replicas: 10, placement: {clusters: [{name: a, weight: 2, minReplicas: 2, maxReplicas: 6},
				{name: b, weight: 3, minReplicas: 4, maxReplicas: 8}]}`, members: two,
			want: "4/6",
		},
		"6 replicas; a: max 1; b: max 5, with room for 4": {
			spec:    "replicas: 6, placement: {clusters: [{name: a, maxReplicas: 1}, {name: b, maxReplicas: 5}]}",
			members: members{member("a"), member("b", holding(4))},
			want:    "1/4+1", says: map[string]string{"a": "MaxReplicas: at its maximum of 1", "b": "NoRoom: 1 pending, as no member has room; room for 4"},
		},
		"a: 10 nodes with 8 free CPUs; b: 2 with 16; one pod of 12": {
			spec: "replicas: 1", members: members{member("a", holding(0)), member("b", holding(2))}, want: "0/1",
		},
		"a: 5 nodes of 4 CPUs, 4 of them cordoned or tainted; b: 3 of 4; 12 pods of 1": {
			spec: "replicas: 12", members: members{member("a", holding(4)), member("b", holding(12))},
			want: "4/8", says: map[string]string{"a": "NoRoom: room for 4: no node has room"},
		},
		"10 replicas, one per node by anti-affinity; a has 2 nodes": {
			spec: "replicas: 10", members: members{member("a", holding(2)), member("b", holding(20))}, want: "2/8",
		},
		"a member that is just full lacks nothing": {
			spec: "replicas: 4", members: members{member("a", holding(2)), member("b")}, want: "2/2", says: map[string]string{"a": "Weight:"},
		},
		"unknown room bounds nothing": {
			spec: "replicas: 4", members: members{member("a", func(m *scheduler.Member) { m.Room.Bound = "nodes are forbidden" }), member("b")},
			want: "2/2", says: map[string]string{"a": "room is unknown: nodes are forbidden"},
		},
		"room that has gone evicts nothing": {
			spec: "replicas: 6", members: members{member("a", running(3), holding(0)), member("b", running(3))}, want: "3/3",
		},
		"a minimum comes before tiers": {
			spec: "replicas: 5, placement: {clusters: [{name: a}, {name: b, tier: 1, minReplicas: 2}]}", members: two,
			want: "3/2", says: map[string]string{"b": "MinReplicas: its minimum is 2"},
		},
		"a higher tier takes the overflow": {
			spec:    "replicas: 5, placement: {clusters: [{name: a}, {name: b, tier: 1}, {name: c, tier: 2}]}",
			members: members{member("a", holding(3)), member("b"), member("c")},
			want:    "3/2/0", says: map[string]string{"b": "Tier: tier 1 takes", "c": "Tier: tier 2 is used when"},
		},
		"maxima leave replicas unplaced": {
			spec: `replicas: 5, placement: {clusters: [{name: "*", maxReplicas: 2}]}`, members: two,
			want: "2/2", says: map[string]string{"Stalled": "True Unplaced: no member may take 1 replica: a: at its maximum of 2"},
		},
		"an entry by name, then by selector, then the star": {
			spec:    `replicas: 7, placement: {clusters: [{name: "*"}, {selector: {matchLabels: {region: x}}, weight: 2}, {name: a, weight: 4}]}`,
			members: regions, want: "4/2/1",
		},
		"the cluster selector comes first": {
			spec: "replicas: 4, placement: {clusterSelector: {matchLabels: {region: x}}}", members: regions, want: "2/2",
		},
		"no member is selected": {
			spec: "placement: {clusterSelector: {matchLabels: {region: z}}}", members: regions,
			says: map[string]string{"Stalled": "the placement selects no member; the members are a, b, c"},
		},
		"there is no member": {says: map[string]string{"Stalled": "add one with shoal join"}},
		"a misspelt member": {
			spec: "replicas: 2, placement: {clusters: [{name: a}, {name: bb}]}", members: two,
			want: "2/0", says: map[string]string{"bb": "NotJoined: no MemberCluster has this name; the members are a, b", "Ready": "warning"},
		},
		"a namespace that is not allowed": {
			spec: "replicas: 2", members: members{member("a", func(m *scheduler.Member) { m.Cluster.Spec.AllowedNamespaces = []string{"team-*"} }), member("b")},
			want: "0/2", says: map[string]string{"a": "NamespaceNotAllowed: its allowedNamespaces do not include shop"},
		},
		"taints, one of them tolerated": {
			spec: "replicas: 4, placement: {tolerations: [{key: gpu, operator: Exists}]}",
			members: members{member("a", tainted("gpu", corev1.TaintEffectNoExecute)), member("b", running(1), tainted("x", corev1.TaintEffectNoSchedule)),
				member("c", running(3), tainted("x", corev1.TaintEffectNoExecute))},
			want: "3/1/0", says: map[string]string{"b": "Tainted: has the taint x:NoSchedule: takes no new replicas"},
		},
		"a fence cannot be tolerated": {
			spec:    "replicas: 2, placement: {tolerations: [{operator: Exists}]}",
			members: members{member("a", tainted("shoal.dev/fenced", corev1.TaintEffectNoExecute)), member("b")}, want: "0/2",
		},
		"a missing local dependency": {
			spec: "replicas: 2", members: members{member("a", func(m *scheduler.Member) { m.Lacks = "Secret db" }), member("b")},
			want: "0/2", says: map[string]string{"a": "MissingDependency: takes no replicas without Secret db"},
		},
		"an override that does not apply": {
			spec: "replicas: 6", members: members{member("a", running(1), func(m *scheduler.Member) { m.BadOverride = "no such path" }), member("b")},
			want: "1/5", says: map[string]string{"Stalled": "InvalidOverride: a: no such path"},
		},
		"a stage that matches no member": {
			spec: "replicas: 2, rollout: {stages: [{clusters: [z]}]}", members: two,
			want: "1/1", says: map[string]string{"Ready": "spec.rollout.stages[0] matches no member"},
		},
		"without rebalance only growth follows the weights": {
			spec: "replicas: 10, placement: {rebalance: false}", members: members{member("a", running(8)), member("b")},
			want: "8/2", says: map[string]string{"a": "Kept:"},
		},
		"Packed fills the roomiest first": {
			spec: "replicas: 12, placement: {policy: Packed}", members: members{member("a", holding(5)), member("b", holding(10)), member("c", holding(4))},
			want: "2/10/0",
		},
		"Packed leaves running replicas": {
			spec: "replicas: 4, placement: {policy: Packed}", members: members{member("a", running(3), holding(5)), member("b", holding(50))}, want: "4/0",
		},
		"Capacity follows room": {
			spec: "replicas: 8, placement: {policy: Capacity}", members: members{member("a", holding(30)), member("b", holding(10))}, want: "6/2",
		},
		"Capacity leaves running replicas": {
			spec:    "replicas: 8, placement: {policy: Capacity}",
			members: members{member("a", running(6), holding(6)), member("b", running(2), holding(90))}, want: "6/2",
		},
		"Duplicated": {
			spec:    `replicas: 3, placement: {policy: Duplicated, clusters: [{name: "*"}, {name: c, maxReplicas: 1}]}`,
			members: members{member("a"), member("b", holding(2)), member("c")}, want: "3/2+1/1",
		},
		"a full spread over three members": {
			spec: "replicas: 12, placement: {spread: {}}", members: three,
			want: "6/6/6", says: map[string]string{"a": "Spread:", "Survivable": "True"},
		},
		"a spread that needs no extras caps the heavy member": {
			spec:    `replicas: 12, placement: {clusters: [{name: a, weight: 10}, {name: "*"}], spread: {minSurviving: 50%}}`,
			members: three, want: "6/3/3",
		},
		"a spread over regions": {spec: "replicas: 4, placement: {spread: {topologyKey: region}}", members: regions, want: "2/2/4"},
		"a spread that cannot be met adds no pending extras": {
			spec: "replicas: 6, placement: {spread: {}}", members: members{member("a"), member("b", holding(2))},
			want: "4/2", says: map[string]string{"Survivable": "False TooLittleRoom: the loss of member a would leave 2 of the 6 needed"},
		},
		"Hot standby runs as extras": {
			spec: "replicas: 8, placement: {clusters: [{name: a}, {name: b, tier: 1, standby: {mode: Hot, replicas: 25%}}]}", members: two,
			want: "8/2", says: map[string]string{"b": "Standby: 2 of its replicas are a Hot standby"},
		},
		"standby tops up, and does not add": {
			spec: "replicas: 8, placement: {clusters: [{name: a}, {name: b, standby: {mode: Hot, replicas: 25%}}]}", members: two, want: "4/4",
		},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			status := plan(deployment(test.spec), test.members...).Status
			if got := shares(&status); got != test.want {
				t.Errorf("got %s, want %s", got, test.want)
			}
			for of, part := range test.says {
				wantSaid(t, &status, of, part)
			}
		})
	}
}

func TestManyWorkloads(t *testing.T) {
	tests := map[string]struct {
		spec          string
		workloads     int
		room          [2]int32
		leastA, mostA int32
	}{
		"100 workloads of 3 replicas on a and b": {"replicas: 3", 100, [2]int32{900, 900}, 140, 160},
		"Capacity; 20 one-replica workloads; a has three times b's free room": {
			"replicas: 1, placement: {policy: Capacity}", 20, [2]int32{300, 100}, 13, 17},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			placeAll := func() (inA []int32, total int32) {
				room := test.room
				for i := range test.workloads {
					w := deployment(test.spec)
					w.Name = "web-" + strconv.Itoa(i)
					got := plan(w, member("a", holding(room[0])), member("b", holding(room[1]))).Status.Clusters
					room[0], room[1] = room[0]-got[0].DesiredReplicas, room[1]-got[1].DesiredReplicas
					inA = append(inA, got[0].DesiredReplicas)
				}
				return inA, test.room[0] - room[0]
			}
			before, total := placeAll()
			if total < test.leastA || total > test.mostA {
				t.Errorf("a has %d replicas, want %d to %d", total, test.leastA, test.mostA)
			}
			if after, _ := placeAll(); !slices.Equal(before, after) {
				t.Errorf("a restart changed %v to %v", before, after)
			}
		})
	}
}

// The hash must never change: odd replicas would move at an upgrade.
func TestTiesAreStableAcrossReleases(t *testing.T) {
	got := ""
	for i := range 12 {
		w := deployment("replicas: 1")
		w.Name = "web-" + strconv.Itoa(i)
		got += plan(w, member("a"), member("b"), member("c")).Steps[0].Member
	}
	if want := "bcbcaaaccbbb"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
