# What kwok does in place of a kubelet.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: start-pod}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: .status.startTime, operator: DoesNotExist}
      - {key: .status.phase, operator: In, values: [Pending]}
  next:
    statusTemplate: |
      {{ $now := Now | Quote }}
      {{ $image := (index .spec.containers 0).image }}
      {{ $broken := hasSuffix ":broken" $image }}
      {{ $ready := not (or $broken (hasSuffix ":gated" $image)) }}
      phase: {{ if $broken }}Pending{{ else }}Running{{ end }}
      startTime: {{ $now }}
      conditions:
        - {type: Initialized, status: "True", lastTransitionTime: {{ $now }} }
      {{ range list "ContainersReady" "Ready" }}
        - type: {{ . }}
          lastTransitionTime: {{ $now }}
      {{ if $ready }}
          status: "True"
      {{ else }}
          status: "False"
          reason: ContainersNotReady
      {{ end }}
      {{ end }}
      containerStatuses:
      {{ range .spec.containers }}
        - name: {{ .name | Quote }}
          image: {{ .image | Quote }}
          ready: {{ $ready }}
          started: {{ not $broken }}
          restartCount: 0
          state:
      {{ if $broken }}
            waiting: {reason: ImagePullBackOff, message: {{ printf "Back-off pulling image %q" $image | toJson }} }
      {{ else }}
            running: {startedAt: {{ $now }} }
      {{ end }}
      {{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: complete-job-pod}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: DoesNotExist}
      - {key: '.metadata.ownerReferences.[].kind', operator: In, values: [Job]}
      - {key: .status.phase, operator: In, values: [Running]}
      - {key: '.status.conditions.[] | select(.type == "Ready") | .status', operator: In, values: ["True"]}
  next:
    statusTemplate: |
      phase: {{ if hasSuffix ":failing" (index .spec.containers 0).image }}Failed{{ else }}Succeeded{{ end }}
---
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: finish-pod}
spec:
  resourceRef: {apiGroup: v1, kind: Pod}
  selector:
    matchExpressions:
      - {key: .metadata.deletionTimestamp, operator: Exists}
  next: {delete: true}
---
# Kwok needs a stage for nodes. This one leaves their conditions alone, so that NotReady lasts.
apiVersion: kwok.x-k8s.io/v1alpha1
kind: Stage
metadata: {name: start-node}
spec:
  resourceRef: {apiGroup: v1, kind: Node}
  selector:
    matchExpressions:
      - {key: .status.phase, operator: NotIn, values: [Running]}
  next:
    statusTemplate: "phase: Running"
