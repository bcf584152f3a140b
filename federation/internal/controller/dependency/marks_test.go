package dependency

import (
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"shoal.dev/shoal/internal/render"
)

func object(t *testing.T, kind, metadata, rest string) *unstructured.Unstructured {
	t.Helper()
	return decode[unstructured.Unstructured](t, "{apiVersion: v1, kind: "+kind+", metadata: {name: web, namespace: shop, "+metadata+"}, "+rest+"}")
}

func TestIntent(t *testing.T) {
	intent := func(kind, version, value string) string {
		source := object(t, kind, `uid: u, resourceVersion: "`+version+`"`, "data: {k: "+value+"}")
		return intentOf(source, render.Portable(source), "")
	}
	for statement, holds := range map[string]bool{
		"a Secret's does not depend on its values":     intent("Secret", "1", "a") == intent("Secret", "1", "b"),
		"a Secret's follows its version":               intent("Secret", "1", "a") != intent("Secret", "2", "a"),
		"a ConfigMap's follows its values":             intent("ConfigMap", "1", "a") != intent("ConfigMap", "1", "b"),
		"a ConfigMap's does not depend on its version": intent("ConfigMap", "1", "a") == intent("ConfigMap", "2", "a"),
	} {
		if !holds {
			t.Errorf("not true: %s", statement)
		}
	}
}
