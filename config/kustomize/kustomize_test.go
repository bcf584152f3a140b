// Package kustomize_test compares what kustomize makes of Shoal's kinds with what it makes of the native ones.
package kustomize_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/kustomize/kyaml/openapi"
)

const generators = `
configMapGenerator: [{name: api, literals: [A=1]}]
secretGenerator: [{name: db, literals: [P=x]}]
`

var toFleet = strings.NewReplacer("apps/v1", "shoal.dev/v1", "kind: Deployment", "kind: FleetDeployment", "kind: StatefulSet", "kind: FleetStatefulSet")

// build returns the objects of an overlay on a base, by kind and name.
func build(t *testing.T, manifests, base, overlay string) map[string]string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(filepath.Join(dir, "shoal"), os.DirFS(".")); err != nil {
		t.Fatal(err)
	}
	files := filesys.MakeFsOnDisk()
	for name, content := range map[string]string{"base/app.yaml": manifests,
		"base/kustomization.yaml": "resources: [app.yaml]" + generators + base, "overlay/kustomization.yaml": "resources: [../base]\n" + overlay} {
		if err := errors.Join(files.MkdirAll(filepath.Dir(filepath.Join(dir, name))), files.WriteFile(filepath.Join(dir, name), []byte(content))); err != nil {
			t.Fatal(err)
		}
	}
	openapi.ResetOpenAPI() // kustomize keeps its schema in a global variable.
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, filepath.Join(dir, "overlay"))
	if err != nil {
		t.Fatal(err)
	}
	objects := map[string]string{}
	for _, object := range built.Resources() {
		objects[strings.TrimPrefix(object.GetKind(), "Fleet")+"/"+object.GetName()] = object.MustYaml()
	}
	return objects
}

func application(t *testing.T) string {
	t.Helper()
	content, err := os.ReadFile("testdata/app.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestShoalsKindsComeOutAsNativeOnesDo(t *testing.T) {
	for name, overlay := range map[string]string{
		"hashed names":      "",
		"a prefix":          "namePrefix: prod-\nnamespace: shop",
		"selector labels":   "labels: [{pairs: {env: prod}, includeSelectors: true}]",
		"template labels":   "labels: [{pairs: {env: prod}, includeTemplates: true}]\ncommonAnnotations: {team: shop}",
		"counts and images": "replicas: [{name: api, count: 9}, {name: db, count: 2}]\nimages: [{name: example.com/api, newTag: '2'}]",
		"strategic patches": `patches:
- patch: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: api}
    spec: {template: {spec: {containers: [{name: api, env: [{name: B, value: b}], ports: [{containerPort: 53, protocol: UDP, name: dns}]}]}}}
- patch: |
    apiVersion: v1
    kind: Service
    metadata: {name: api}
    spec: {ports: [{name: https, port: 443, protocol: TCP}]}`,
	} {
		t.Run(name, func(t *testing.T) {
			native := application(t)
			want := build(t, native, "", overlay)
			for key, text := range want {
				want[key] = toFleet.Replace(text)
			}
			for way, got := range map[string]map[string]string{
				"written as Shoal's kinds": build(t, toFleet.Replace(native), "components: [../shoal/kinds]", toFleet.Replace(overlay)),
				"converted in the base":    build(t, native, "components: [../shoal/convert]", toFleet.Replace(overlay)),
			} {
				if diff := cmp.Diff(want, got); diff != "" {
					t.Errorf("%s (-want +got):\n%s", way, diff)
				}
			}
		})
	}
}

func TestNamesAreFollowedInShoalsOwnFields(t *testing.T) {
	manifests := strings.Replace(toFleet.Replace(application(t)), "spec:\n", "spec:\n  dependencies: {include: [{kind: PodDisruptionBudget, name: api}]}\n", 1) + `---
{apiVersion: shoal.dev/v1, kind: MemberCluster, metadata: {name: east}}
---
{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web}, spec: {scaleTargetRef: {kind: FleetDeployment, name: api}}}`
	built := build(t, manifests, "components: [../shoal/kinds]", "namePrefix: prod-\nnamespace: shop")
	for key, want := range map[string]string{
		"Deployment/prod-api":              "- kind: PodDisruptionBudget\n      name: prod-api\n",
		"HorizontalPodAutoscaler/prod-web": "kind: FleetDeployment\n    name: prod-api\n",
	} {
		if !strings.Contains(built[key], want) {
			t.Errorf("want %q in\n%s", want, built[key])
		}
	}
	if member := built["MemberCluster/prod-east"]; member == "" || strings.Contains(member, "namespace") {
		t.Errorf("got the MemberCluster %q", member)
	}
}
