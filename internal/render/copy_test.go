package render

import (
	"testing"

	"shoal.dev/shoal/internal/render/jsontree"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

func TestCopy(t *testing.T) {
	w := decoded[v1.FleetReplicaSet](least, `
metadata:
  resourceVersion: "7"
  finalizers: [shoal.dev/cleanup]
  labels:
    team: a
    shoal.dev/application: shop
    helm.sh/chart: web-1
    app.kubernetes.io/managed-by: Helm
    app.kubernetes.io/instance: web
    kustomize.toolkit.fluxcd.io/name: apps
    applyset.kubernetes.io/part-of: apps
  annotations:
    notshoal.dev/note: kept
    shoal.dev/adopt: "true"
    kubectl.kubernetes.io/last-applied-configuration: "{}"
    deployment.kubernetes.io/revision: "3"
    meta.helm.sh/release-name: web
    argocd.argoproj.io/tracking-id: web
spec: {replicas: 9, paused: true, minReadySeconds: 3}`)
	base, step := baseOf(t, w), scheduler.Step{Serial: 2, Revision: "r1"}
	m := base.Copy(step, marks)
	m.Require("", "")
	expectJSON(t, m, `
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: web
  namespace: default
  labels: {team: a, helm.sh/chart: web-1, shoal.dev/application: shop, shoal.dev/managed: "true"}
  annotations:
    notshoal.dev/note: kept
    shoal.dev/host-uid: u1
    shoal.dev/host-generation: "4"
    shoal.dev/fingerprint: f1
    shoal.dev/serial: "2"
    shoal.dev/revision: r1
    shoal.dev/intent: "`+base.Intent(step)+`"
spec:
  replicas: 0
  minReadySeconds: 3
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: "web:1"}]}}`)
}

func TestCopySpec(t *testing.T) {
	const deleting = `persistentVolumeClaimRetentionPolicy: {whenScaled: Delete, whenDeleted: Delete}`
	for name, c := range map[string]struct {
		w    v1.Workload
		step scheduler.Step
		want string
	}{
		"the default strategy": {deployment(`paused: true, revisionHistoryLimit: 0, progressDeadlineSeconds: 9`), scheduler.Step{Replicas: 2},
			`{replicas: 2, revisionHistoryLimit: 0, progressDeadlineSeconds: 9,
			  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 25%}}}`},
		"no room to surge": {deployment(`strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}`), scheduler.Step{MaxUnavailable: 2},
			`{replicas: 0, strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 2}}}`},
		"Recreate": {deployment(`strategy: {type: Recreate}`), scheduler.Step{MaxUnavailable: 2}, `{replicas: 0, strategy: {type: Recreate}}`},
		"the step's ordinals, not the fleet's": {
			statefulSet(`serviceName: s, podManagementPolicy: Parallel, ordinals: {start: 5}, updateStrategy: {rollingUpdate: {partition: 7}}, ` + deleting),
			scheduler.Step{},
			`{replicas: 0, serviceName: s, podManagementPolicy: Parallel, ordinals: {start: 0},
			  updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 0}}, ` + deleting + `}`},
		"a handover": {statefulSet(deleting), scheduler.Step{FirstOrdinal: 3, Partition: 1, KeepClaims: true},
			`{replicas: 0, ordinals: {start: 3}, updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}},
			  persistentVolumeClaimRetentionPolicy: {whenScaled: Retain, whenDeleted: Retain}}`},
		"OnDelete, with claims": {statefulSet(`updateStrategy: {type: OnDelete}, volumeClaimTemplates: [{metadata: {name: a}, spec: {storageClassName: ""}}]`),
			scheduler.Step{Partition: 1},
			`{replicas: 0, ordinals: {start: 0}, updateStrategy: {type: OnDelete}, volumeClaimTemplates: [{metadata: {name: a}, spec: {storageClassName: ""}}]}`},
	} {
		t.Run(name, func(t *testing.T) {
			spec := jsontree.EnsureMap(baseOf(t, c.w).Copy(c.step, marks), "spec")
			delete(spec, "selector")
			delete(spec, "template")
			expectJSON(t, spec, c.want)
		})
	}
}

func TestIntent(t *testing.T) {
	base, labelled := baseOf(t, deployment(``)), deployment(``)
	labelled.Labels = map[string]string{"team": "a"}
	intents := []string{baseOf(t, labelled).Intent(scheduler.Step{})}
	for _, spec := range []string{`minReadySeconds: 1`, pod(`hostPID: true`), inEast(`imageRegistry: r.example`)} {
		intents = append(intents, baseOf(t, deployment(spec)).Intent(scheduler.Step{}))
	}
	for _, step := range []scheduler.Step{{}, {Revision: "a"}, {Replicas: 1}, {MaxUnavailable: 1}, {FirstOrdinal: 1}, {Partition: 1}, {KeepClaims: true}} {
		intents = append(intents, base.Intent(step))
	}
	seen := map[string]int{}
	for i, intent := range intents {
		if j, twice := seen[intent]; twice {
			t.Errorf("cases %d and %d have the same intent", j, i)
		}
		seen[intent] = i
	}
	if baseOf(t, deployment(`replicas: 7`)).Intent(scheduler.Step{Serial: 9, Force: true, Placeholders: 1}) != base.Intent(scheduler.Step{}) {
		t.Error("the intent changed although the copy did not")
	}
}

func BenchmarkPassAtRest(b *testing.B) {
	w := deployment(``)
	for b.Loop() {
		rev := RevisionOf(w)
		base, err := NewBase(w, rev, east)
		if err != nil {
			b.Fatal(err)
		}
		base.Intent(scheduler.Step{Revision: Fingerprint(rev, east)})
	}
}
