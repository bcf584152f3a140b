# A base. No image is published, so an overlay must name one: see docs/guides/install.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- crd/shoal.dev_fleetapplications.yaml
- crd/shoal.dev_fleetdeployments.yaml
- crd/shoal.dev_fleetreplicasets.yaml
- crd/shoal.dev_fleetstatefulsets.yaml
- crd/shoal.dev_memberclusters.yaml
- crd/shoal.dev_migrations.yaml
- namespace.yaml
- rbac/controller.yaml
- rbac/users.yaml
- controller/deployment.yaml
- controller/disruption-budget.yaml
