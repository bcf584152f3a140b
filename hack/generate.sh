#!/usr/bin/env bash
# Writes the deepcopy functions, the CRDs, the API reference and the schema for kustomize from the types in pkg/apis.
set -euo pipefail
cd "$(dirname "$0")/.."

controller_gen=${CONTROLLER_GEN:-go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.23.0}

$controller_gen object paths=./pkg/apis/...
crds=$($controller_gen crd:generateEmbeddedObjectMeta=true paths=./pkg/apis/... output:crd:stdout)
go run ./hack/crdgen <<<"$crds"
