# Where Shoal's kinds have the fields that kustomize changes in a Deployment.
nameReference:
- kind: ConfigMap
  fieldSpecs:
  - {group: shoal.dev, path: spec/template/spec/containers/env/valueFrom/configMapKeyRef/name}
  - {group: shoal.dev, path: spec/template/spec/containers/envFrom/configMapRef/name}
  - {group: shoal.dev, path: spec/template/spec/initContainers/env/valueFrom/configMapKeyRef/name}
  - {group: shoal.dev, path: spec/template/spec/initContainers/envFrom/configMapRef/name}
  - {group: shoal.dev, path: spec/template/spec/volumes/configMap/name}
  - {group: shoal.dev, path: spec/template/spec/volumes/projected/sources/configMap/name}
- kind: Secret
  fieldSpecs:
  - {group: shoal.dev, path: spec/template/spec/containers/env/valueFrom/secretKeyRef/name}
  - {group: shoal.dev, path: spec/template/spec/containers/envFrom/secretRef/name}
  - {group: shoal.dev, path: spec/template/spec/initContainers/env/valueFrom/secretKeyRef/name}
  - {group: shoal.dev, path: spec/template/spec/initContainers/envFrom/secretRef/name}
  - {group: shoal.dev, path: spec/template/spec/volumes/secret/secretName}
  - {group: shoal.dev, path: spec/template/spec/volumes/projected/sources/secret/name}
  - {group: shoal.dev, path: spec/template/spec/imagePullSecrets/name}
- kind: PriorityClass
  fieldSpecs:
  - {group: shoal.dev, path: spec/template/spec/priorityClassName}
- kind: StorageClass
  fieldSpecs:
  - {group: shoal.dev, path: spec/volumeClaimTemplates/spec/storageClassName}
# kustomize ignores the kind beside a name in these lists. ConfigMaps and Secrets are left out, or their hash would be
# added to another object of the same name.
- kind: ServiceAccount
  fieldSpecs:
  - {group: shoal.dev, path: spec/template/spec/serviceAccountName}
  - {group: shoal.dev, path: spec/dependencies/include/name}
  - {group: shoal.dev, path: spec/overrides/target/name}
- kind: PersistentVolumeClaim
  fieldSpecs:
  - {group: shoal.dev, path: spec/template/spec/volumes/persistentVolumeClaim/claimName}
  - {group: shoal.dev, path: spec/dependencies/include/name}
  - {group: shoal.dev, path: spec/overrides/target/name}
- kind: Service
  fieldSpecs:
  - {group: shoal.dev, path: spec/serviceName}
  - {group: shoal.dev, path: spec/dependencies/include/name}
  - {group: shoal.dev, path: spec/overrides/target/name}
- kind: Ingress
  fieldSpecs: &listed
  - {group: shoal.dev, path: spec/dependencies/include/name}
  - {group: shoal.dev, path: spec/overrides/target/name}
- {kind: NetworkPolicy, fieldSpecs: *listed}
- {kind: PodDisruptionBudget, fieldSpecs: *listed}
- {kind: Role, fieldSpecs: *listed}
- {kind: RoleBinding, fieldSpecs: *listed}
- kind: FleetDeployment
  fieldSpecs: &scaled
  - {kind: HorizontalPodAutoscaler, path: spec/scaleTargetRef/name}
  - {kind: ScaledObject, path: spec/scaleTargetRef/name}
- {kind: FleetReplicaSet, fieldSpecs: *scaled}
- {kind: FleetStatefulSet, fieldSpecs: *scaled}
commonLabels:
- {group: shoal.dev, kind: FleetDeployment, path: spec/selector/matchLabels, create: true}
- {group: shoal.dev, kind: FleetReplicaSet, path: spec/selector/matchLabels, create: true}
- {group: shoal.dev, kind: FleetStatefulSet, path: spec/selector/matchLabels, create: true}
- {group: shoal.dev, kind: FleetDeployment, path: spec/template/metadata/labels, create: true}
- {group: shoal.dev, kind: FleetReplicaSet, path: spec/template/metadata/labels, create: true}
- {group: shoal.dev, kind: FleetStatefulSet, path: spec/template/metadata/labels, create: true}
- {group: shoal.dev, kind: FleetStatefulSet, path: "spec/volumeClaimTemplates[]/metadata/labels", create: true}
- {group: shoal.dev, path: spec/template/spec/topologySpreadConstraints/labelSelector/matchLabels}
- {group: shoal.dev, path: spec/template/spec/affinity/podAffinity/preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm/labelSelector/matchLabels}
- {group: shoal.dev, path: spec/template/spec/affinity/podAffinity/requiredDuringSchedulingIgnoredDuringExecution/labelSelector/matchLabels}
- {group: shoal.dev, path: spec/template/spec/affinity/podAntiAffinity/preferredDuringSchedulingIgnoredDuringExecution/podAffinityTerm/labelSelector/matchLabels}
- {group: shoal.dev, path: spec/template/spec/affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution/labelSelector/matchLabels}
templateLabels:
- {group: shoal.dev, kind: FleetDeployment, path: spec/template/metadata/labels, create: true}
- {group: shoal.dev, kind: FleetReplicaSet, path: spec/template/metadata/labels, create: true}
- {group: shoal.dev, kind: FleetStatefulSet, path: spec/template/metadata/labels, create: true}
- {group: shoal.dev, kind: FleetStatefulSet, path: "spec/volumeClaimTemplates[]/metadata/labels", create: true}
commonAnnotations:
- {group: shoal.dev, kind: FleetDeployment, path: spec/template/metadata/annotations, create: true}
- {group: shoal.dev, kind: FleetReplicaSet, path: spec/template/metadata/annotations, create: true}
- {group: shoal.dev, kind: FleetStatefulSet, path: spec/template/metadata/annotations, create: true}
replicas:
- {group: shoal.dev, kind: FleetDeployment, path: spec/replicas, create: true}
- {group: shoal.dev, kind: FleetReplicaSet, path: spec/replicas, create: true}
- {group: shoal.dev, kind: FleetStatefulSet, path: spec/replicas, create: true}
