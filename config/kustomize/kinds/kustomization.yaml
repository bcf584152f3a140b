# Makes name references, labels, replicas and strategic merge patches work on Shoal's kinds.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
configurations: [fields.yaml]
openapi: {path: openapi.json}
