package main

import (
	"bytes"
	"io/fs"
	"slices"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"shoal.dev/shoal/config"
	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// The commands check the limits in internal/kinds without an API server. A marker cannot name a constant, so only this
// test keeps the two equal.
func TestCommandsCheckTheLimitsOfTheCRDs(t *testing.T) {
	maximum := func(s *schema) int64 { return int64(*s.Maximum) }
	itemLimit := func(s *schema) int64 { return *s.MaxItems }
	lengthLimit := func(s *schema) int64 { return *s.MaxLength }
	nameLimit := func(s *schema) int64 { return *s.Properties["name"].MaxLength }

	schemas := shippedSchemas(t)
	for _, test := range []struct {
		kind, path string
		limit      func(*schema) int64
		want       int64
	}{
		{v1.KindFleetDeployment, "spec.replicas", maximum, kinds.MaxCount},
		{v1.KindFleetDeployment, "spec.placement.clusters[].weight", maximum, kinds.MaxCount},
		{v1.KindFleetDeployment, "spec.placement.clusters[].tier", maximum, kinds.MaxCount},
		{v1.KindFleetDeployment, "spec.placement.clusters[].minReplicas", maximum, kinds.MaxCount},
		{v1.KindFleetDeployment, "spec.placement.clusters[].maxReplicas", maximum, kinds.MaxCount},
		{v1.KindMigration, "spec.replicas", maximum, kinds.MaxCount},
		{v1.KindFleetDeployment, "spec.placement.clusters", itemLimit, kinds.MaxEntries},
		{v1.KindFleetDeployment, "spec.overrides", itemLimit, kinds.MaxEntries},
		{v1.KindFleetDeployment, "spec.overrides[].patch", itemLimit, kinds.MaxItems},
		{v1.KindFleetDeployment, "spec.dependencies.include", itemLimit, kinds.MaxItems},
		{v1.KindFleetDeployment, "spec.dependencies.local", itemLimit, kinds.MaxItems},
		{v1.KindFleetDeployment, "spec.placement.clusters[].name", lengthLimit, kinds.MaxMemberNameLength},
		{v1.KindFleetDeployment, "spec.overrides[].clusters[]", lengthLimit, kinds.MaxMemberNameLength},
		{v1.KindMemberCluster, "metadata", nameLimit, kinds.MaxMemberNameLength},
		{v1.KindFleetStatefulSet, "metadata", nameLimit, kinds.MaxStatefulSetNameLength},
	} {
		if got := test.limit(schemas[test.kind][test.path]); got != test.want {
			t.Errorf("%s %s: the CRD allows %d, and the commands %d", test.kind, test.path, got, test.want)
		}
	}

	rules := schemas[v1.KindFleetDeployment]["spec.overrides[].imageRegistry"].XValidations
	want := "self.matches('" + kinds.ImageRegistryPattern + "')"
	if !slices.ContainsFunc(rules, func(r apiextensionsv1.ValidationRule) bool { return r.Rule == want }) {
		t.Errorf("imageRegistry has the rules %v, want %s", rules, want)
	}
}

// shippedSchemas returns the schema of each field in config/crd, by kind and path.
func shippedSchemas(t *testing.T) map[string]map[string]*schema {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	scheme := runtime.NewScheme()
	must(v1.AddToScheme(scheme))
	files, err := fs.Glob(config.Manifests, "crd/*.yaml")
	must(err)

	schemas := map[string]map[string]*schema{}
	for _, file := range files {
		text, err := config.Manifests.ReadFile(file)
		must(err)
		crds, err := read(bytes.NewReader(text))
		must(err)
		kind := crds[0].Spec.Names.Kind
		schemas[kind] = map[string]*schema{}
		topField(crds[0], scheme).walk(func(f field) { schemas[kind][f.path] = f.schema })
	}
	return schemas
}
