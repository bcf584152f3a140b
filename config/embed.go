// Package config holds the manifests that `shoal install`, the kustomization and the Helm chart share.
package config

import "embed"

// Manifests holds this folder's manifests, for Shoal's commands. The files' names and layout may change in any release.
//
//go:embed namespace.yaml crd/*.yaml rbac/*.yaml controller/*.yaml
var Manifests embed.FS
