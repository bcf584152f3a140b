package render

import "testing"

func TestPlaceholders(t *testing.T) {
	const (
		placed = `nodeSelector: {disk: ssd}, tolerations: [{operator: Exists}], runtimeClassName: kata`
		nodes  = `nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Exists}]}]}}`
	)
	w := deployment(inEast(`imageRegistry: r.example`) + "," + pod(placed+`, serviceAccountName: web, affinity: {`+nodes+`, `+apartFrom("app: web")+`}`))
	m := Placeholders(w, baseOf(t, w), 0)
	expectJSON(t, m, `
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: `+PlaceholderName(w)+`
  namespace: default
  labels: {shoal.dev/managed: "true", shoal.dev/standby-for: u1}
  annotations: {shoal.dev/host-uid: u1, shoal.dev/intent: "`+m.Intent()+`"}
spec:
  replicas: 0
  selector: {matchLabels: {shoal.dev/standby-for: u1}}
  template:
    metadata: {labels: {shoal.dev/standby-for: u1}}
    spec: {`+placed+`, affinity: {`+nodes+`, `+apartFrom("shoal.dev/standby-for: u1")+`},
      priorityClassName: shoal-standby, automountServiceAccountToken: false, enableServiceLinks: false, terminationGracePeriodSeconds: 0,
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}},
      containers: [{name: placeholder, image: "r.example/pause:3.10",
        securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}}]}`)
	if m.Intent() == Placeholders(w, baseOf(t, w), 1).Intent() {
		t.Error("the intent ignores the count")
	}
}

func apartFrom(label string) string {
	return `podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {` + label + `}}}]}`
}

func TestPlaceholdersShareNodesWhenTheirPodsMay(t *testing.T) {
	template := deployment(pod(`affinity: {` + apartFrom("app: db") + `}`)).Spec.Template
	expectJSON(t, placeholderAffinity(&template, nil), `{}`)
}

func TestEffectiveResources(t *testing.T) {
	for name, c := range map[string]struct{ spec, want string }{
		"a limit is also the request": {`containers: [{resources: {limits: {a/gpu: 1}}}]`, `{requests: {a/gpu: "1"}, limits: {a/gpu: "1"}}`},
		"an init container's peak": {`initContainers: [{resources: {requests: {cpu: 5}}}], containers: [{resources: {requests: {cpu: 1}}}]`,
			`{requests: {cpu: "5"}}`},
		"sidecars add, overhead does not": {`overhead: {cpu: 9}, initContainers: [{restartPolicy: Always, resources: {requests: {cpu: 2}}}],
			containers: [{resources: {requests: {cpu: 1}}}]`, `{requests: {cpu: "3"}}`},
		"a limit on one container": {`containers: [{resources: {limits: {cpu: 1}}}, {resources: {requests: {cpu: 2}}}]`,
			`{requests: {cpu: "3"}, limits: {cpu: "3"}}`},
		"the pod's own": {`resources: {requests: {cpu: 4}, limits: {memory: 1Gi}}, containers: [{resources: {requests: {cpu: 1}}}]`,
			`{requests: {cpu: "4", memory: 1Gi}, limits: {memory: 1Gi}}`},
	} {
		t.Run(name, func(t *testing.T) {
			expectJSON(t, effectiveResources(&deployment(pod(c.spec)).Spec.Template.Spec), c.want)
		})
	}
}
