package podspec

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/yaml"
)

func TestPodsOfStatefulSet(t *testing.T) {
	var set appsv1.StatefulSet
	err := yaml.UnmarshalStrict([]byte(`
metadata: {name: db}
spec:
  serviceName: peers
  volumeClaimTemplates: [{metadata: {name: data}}]
  template:
    metadata: {labels: {app: db}}
    spec:
      volumes:
      - {name: data, persistentVolumeClaim: {claimName: replaced}}
      - {name: settings, configMap: {name: settings, optional: true}}`), &set)
	if err != nil {
		t.Fatal(err)
	}
	pods := PodsOf(&set, &set.Spec.Template)

	want := []Reference{{configMapKind, "settings", true}, {serviceKind, "peers", false}}
	if diff := cmp.Diff(want, pods.References); diff != "" {
		t.Error(diff)
	}
	for name, tc := range map[string]struct {
		selector map[string]string
		want     bool
	}{
		"the template's labels": {map[string]string{"app": "db"}, true},
		"one pod by name":       {map[string]string{appsv1.StatefulSetPodNameLabel: "db-0"}, true},
		"one pod by index":      {map[string]string{"app": "db", appsv1.PodIndexLabel: "0"}, true},
		"another set's pod":     {map[string]string{appsv1.StatefulSetPodNameLabel: "db-old-0"}, false},
		"only an index":         {map[string]string{appsv1.PodIndexLabel: "0"}, false},
		"no selector":           {nil, false},
	} {
		if got := NewServiceSelector(tc.selector).Selects(pods.Labels); got != tc.want {
			t.Errorf("%s: got %t, want %t", name, got, tc.want)
		}
	}
}
