package render

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"shoal.dev/shoal/internal/render/jsontree"
	"shoal.dev/shoal/scheduler"
)

func TestOverridesApplyInOrder(t *testing.T) {
	w := deployment(pod(`initContainers: [{name: init, image: quay.io/a/init}], containers: [{name: web, image: "web:1"}, {name: log, image: log}]`) + `,
  overrides: [
    {clusterSelector: {}, imageRegistry: first.example},
    {clusters: [east], merge: {spec: {template: {spec: {containers: [{name: log, image: "log:2"}]}}}}},
    {clusterSelector: {matchLabels: {env: prod}}, patch: [
      {op: add, path: /spec/template/spec/containers/0/args, value: [a]}, {op: add, path: /metadata/annotations/note, value: a}]},
    {clusters: [west], imageRegistry: west.example},
    {clusters: [east], target: {kind: Secret, name: a}, merge: {type: b}}]`)
	untouched := w.DeepCopy()
	base := baseOf(t, w)
	expectJSON(t, setFields(&base.Template().Spec), `
initContainers: [{name: init, image: first.example/a/init}]
containers: [{name: web, image: "first.example/web:1", args: [a]}, {name: log, image: "log:2"}]`)
	expectJSON(t, jsontree.EnsureMap(base.Copy(scheduler.Step{}, marks), "metadata", "annotations")["note"], `a`)
	if diff := cmp.Diff(untouched, w); diff != "" {
		t.Errorf("the workload was changed:\n%s", diff)
	}
}

func TestOverridesIn(t *testing.T) {
	w := deployment(`overrides: [{clusters: [east], imageRegistry: r.example}, {clusters: [west], target: {kind: Secret, name: a}, merge: {}}]`)
	rev := RevisionOf(w)
	if all, ofCopy := OverridesIn(rev, east); all != "0," || ofCopy != "0," {
		t.Errorf("east has the overrides %q, and %q of the copy", all, ofCopy)
	}
	if all, ofCopy := OverridesIn(rev, west); all != "1," || ofCopy != "" {
		t.Errorf("west has the overrides %q, and %q of the copy", all, ofCopy)
	}
	if base, err := NewBase(w, rev, west); err != nil || base.digest == baseOf(t, w).digest {
		t.Errorf("error %v, or one digest for different bases", err)
	}
}

func TestWithRegistry(t *testing.T) {
	for image, want := range map[string]string{
		"nginx:1.27":                "r.example/nginx:1.27",
		"team/web":                  "r.example/team/web",
		"quay.io/team/web@sha256:a": "r.example/team/web@sha256:a",
		"docker.io/nginx":           "r.example/nginx",
		"docker.io/library/nginx":   "r.example/library/nginx",
		"MY_REGISTRY/web:1":         "r.example/web:1",
		"localhost/web":             "r.example/web",
		"registry:5000/web":         "r.example/web",
	} {
		if got := withRegistry(image, "r.example/"); got != want {
			t.Errorf("%s: got %s, want %s", image, got, want)
		}
	}
}

func TestBadOverrides(t *testing.T) {
	for fields, want := range map[string]string{
		`patch: [{op: test, path: /spec/template/spec/containers, value: [null]}]`:                           "patch[0] (test /spec/template/spec/containers) does not apply",
		`patch: [{op: add, path: /spec/a, value: 1}, {op: remove, path: /spec/b}, {op: add, path: /spec/c}]`: "patch[1] (remove /spec/b) does not apply: the object has no such path",
		`merge: {spec: {template: {spec: {overhead: {cpu: "1e999999999"}}}}}`:                                "spec.template.spec.overhead.cpu: the quantity is out of range",
		`merge: {kind: Pod}`:                                                             "cannot change kind",
		`merge: {metadata: {name: a}}`:                                                   "cannot change metadata.name",
		`merge: {metadata: {namespace: null}}`:                                           "cannot change metadata.namespace",
		`merge: {metadata: {finalizers: [a]}}`:                                           "cannot change metadata.finalizers",
		`merge: {metadata: {ownerReferences: [{uid: a}]}}`:                               "cannot change metadata.ownerReferences",
		`merge: {metadata: {labels: {shoal.dev/managed: a}}}`:                            "cannot change metadata.labels.shoal.dev/managed",
		`merge: {metadata: {annotations: {shoal.dev/serial: a}}}`:                        "cannot change metadata.annotations.shoal.dev/serial",
		`merge: {spec: {replicas: 0}}`:                                                   "cannot change spec.replicas",
		`merge: {spec: {ordinals: {start: 0}}}`:                                          "cannot change spec.ordinals",
		`merge: {spec: {updateStrategy: {type: OnDelete}}}`:                              "cannot change spec.updateStrategy",
		`merge: {spec: {selector: {matchLabels: {a: b}}}}`:                               "cannot change spec.selector",
		`merge: {spec: {template: {metadata: {labels: {app: db}}}}}`:                     "miss spec.selector",
		`merge: {spec: {template: {spec: {nodeselector: {a: b}}}}}`:                      `unknown field "spec.template.spec.nodeselector"`,
		`merge: {spec: {minReadySeconds: soon}}`:                                         "minReadySeconds",
		`merge: {spec: {template: {spec: {containers: [{image: a}]}}}}`:                  "merge key: name",
		`merge: {spec: {template: {spec: {containers: [null]}}}}`:                        "merge does not apply",
		`patch: [{op: replace, path: /spec/template/spec/containers/3/image, value: a}]`: "patch[0] (replace /spec/template/spec/containers/3/image) does not apply: the object has no such path",
		`patch: [{op: test, path: /spec/template/spec/containers/0/image, value: a}]`:    "another value",
		`patch: [{op: add, path: /spec/serviceName}]`:                                    "need a value",
		`patch: [{op: replace, path: "", value: [1]}]`:                                   "not an object",
	} {
		w := statefulSet(`overrides: [{clusters: [west], merge: {}}, {clusters: [east], ` + fields + `}, {clusters: [east], merge: {}}]`)
		_, err := NewBase(w, RevisionOf(w), east)
		if err == nil || !strings.HasPrefix(err.Error(), "spec.overrides[1]: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", fields, err, want)
		}
	}
}

const (
	secret  = `apiVersion: v1, kind: Secret, metadata: {name: a}`
	service = `apiVersion: v1, kind: Service, metadata: {name: a}`
	widget  = `apiVersion: example.com/v1, kind: Widget, metadata: {name: a}`
)

func dependency(object, override string) (*unstructured.Unstructured, error) {
	source := decoded[unstructured.Unstructured]("{" + object + "}")
	return Dependency(Source{source, source}, RevisionOf(deployment(inEast(override))), east)
}

func TestDependency(t *testing.T) {
	const ports = `, spec: {ports: [{port: 1}, {port: 2}]}`
	for name, c := range map[string]struct{ object, override, want string }{
		"a built-in kind merges lists": {service + ports, `target: {kind: Service, name: a}, merge: {spec: {ports: [{port: 2, name: b}]}}`,
			service + `, spec: {ports: [{port: 1}, {port: 2, name: b}]}`},
		"another kind replaces them": {widget + ports, `target: {apiVersion: example.com/v2, kind: Widget, name: a}, merge: {spec: {ports: [{port: 2}]}}`,
			widget + `, spec: {ports: [{port: 2}]}`},
		"a Service's selector may change": {service, `target: {kind: Service, name: a}, patch: [{op: add, path: /spec, value: {selector: {a: b}}}]`,
			service + `, spec: {selector: {a: b}}`},
		"stringData becomes data": {secret + `, data: {a: YQ==}`, `target: {kind: Secret, name: a}, merge: {stringData: {b: b}}`,
			secret + `, data: {a: YQ==, b: Yg==}`},
		"another name":  {secret, `target: {kind: Secret, name: b}, merge: {type: b}`, secret},
		"another group": {widget, `target: {apiVersion: v1, kind: Widget, name: a}, merge: {type: b}`, widget},
		"the copy's":    {secret, `merge: {type: b}`, secret},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := dependency(c.object, c.override)
			if err != nil {
				t.Fatal(err)
			}
			expectJSON(t, got, "{"+c.want+"}")
		})
	}
}

func TestBadOverridesOfASecretQuoteNoValue(t *testing.T) {
	for fields, want := range map[string]string{
		`merge: {metadata: {name: b}}`:                          "cannot change metadata.name",
		`merge: {dta: {a: hunter22}}`:                           `unknown field "dta"`,
		`merge: {stringData: {a: 2222}}`:                        "wrong form",
		`merge: {data: {$patch: hunter22}}`:                     "wrong form",
		`patch: [{op: test, path: /data/a, value: hunter2222}]`: "another value",
		`patch: [{op: move, from: /data/a, path: /immutable}]`:  "wrong form",
	} {
		_, err := dependency(secret+`, data: {a: hunter22}`, `target: {kind: Secret, name: a}, `+fields)
		if err == nil || !strings.HasPrefix(err.Error(), "spec.overrides[0]: Secret a: ") ||
			!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "22") {
			t.Errorf("%s: got %v, want %q", fields, err, want)
		}
	}
}
