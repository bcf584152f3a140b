# Turns Deployments and StatefulSets into Shoal's kinds. The patches also work alone, in Flux's or Argo CD's own list.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
components: [../kinds]
patches:
- target: {group: apps, kind: Deployment}
  patch: |
    - {op: replace, path: /apiVersion, value: shoal.dev/v1}
    - {op: replace, path: /kind, value: FleetDeployment}
- target: {group: apps, kind: StatefulSet}
  patch: |
    - {op: replace, path: /apiVersion, value: shoal.dev/v1}
    - {op: replace, path: /kind, value: FleetStatefulSet}
