package adopt

import (
	"fmt"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"
	"pgregory.net/rapid"
	"sigs.k8s.io/yaml"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/render/jsontree"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

func parse(t *testing.T, text string) (object fields) {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	if err == nil {
		err = utiljson.Unmarshal(data, &object)
	}
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return object
}

// inMembers puts objects in the members a, b, c and so on.
func inMembers(t *testing.T, texts ...string) (objects []memberObject) {
	t.Helper()
	for i, text := range texts {
		cluster := &member{MemberCluster: &v1.MemberCluster{ObjectMeta: metav1.ObjectMeta{Name: string(rune('a' + i))}}}
		objects = append(objects, memberObject{&unstructured.Unstructured{Object: parse(t, text)}, cluster})
	}
	return objects
}

func equal(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestDifferencesMakeAPatch(t *testing.T) {
	var value func(t *rapid.T, depth int) any
	value = func(t *rapid.T, depth int) any {
		size, shape := rapid.IntRange(0, 4).Draw(t, "size"), rapid.IntRange(0, 2).Draw(t, "shape")
		if depth == 0 || shape == 0 {
			return fmt.Sprint(size)
		}
		list, object := []any{}, fields{}
		for _, key := range []string{"a", "b/c", "d~", "e.f"}[:size] {
			object[key] = value(t, depth-1)
			list = append(list, object[key])
		}
		if shape == 1 {
			return list
		}
		return object
	}
	rapid.Check(t, func(t *rapid.T) {
		from, to := fields{"spec": value(t, 3)}, fields{"spec": value(t, 3)}
		operations := []v1.PatchOperation{}
		for _, d := range jsontree.Differences(from, to) {
			operations = append(operations, patchOperation(d))
		}
		patch, err := jsonpatch.DecodePatch(encode(operations))
		if err != nil {
			t.Fatal(err)
		}
		if got, err := patch.Apply(encode(from)); err != nil || !jsonpatch.Equal(got, encode(to)) {
			t.Fatalf("%s on %s gives %s, %v; want %s", encode(operations), encode(from), got, err, encode(to))
		}
	})
}

func TestDropDefaults(t *testing.T) {
	for given, want := range map[string]string{
		`{spec: {strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 25%}}, revisionHistoryLimit: 10}}`: `{spec: {}}`,
		`{spec: {strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}}}}`:                             `{spec: {strategy: {rollingUpdate: {maxUnavailable: 0}}}}`,
		`{spec: {serviceAccount: web, serviceAccountName: web, terminationGracePeriodSeconds: 0}}`:                                 `{spec: {serviceAccountName: web, terminationGracePeriodSeconds: 0}}`,

		`{containers: [{image: "r:5000/web", imagePullPolicy: Always}]}`:          `{containers: [{image: "r:5000/web"}]}`,
		`{containers: [{image: "web:1", imagePullPolicy: Always}]}`:               `{containers: [{image: "web:1", imagePullPolicy: Always}]}`,
		`{containers: [{image: "web:latest", imagePullPolicy: IfNotPresent}]}`:    `{containers: [{image: "web:latest", imagePullPolicy: IfNotPresent}]}`,
		`{containers: [{image: "web@sha256:00", imagePullPolicy: IfNotPresent}]}`: `{containers: [{image: "web@sha256:00"}]}`,

		`{ports: [{port: 80, targetPort: 80, protocol: TCP}, {port: 53, targetPort: dns, protocol: UDP}]}`: `{ports: [{port: 80}, {port: 53, targetPort: dns, protocol: UDP}]}`,
		`{data: {type: ClusterIP, protocol: TCP}, volumes: [{emptyDir: {}}]}`:                              `{data: {type: ClusterIP, protocol: TCP}, volumes: [{emptyDir: {}}]}`,
	} {
		got := parse(t, given)
		dropDefaults(got)
		equal(t, parse(t, want), got)
	}
}

func TestWorkloadFromCopies(t *testing.T) {
	const native = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, labels: {%s}},
		spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, %s}]}}}}`
	const usual = `image: "r.io/shop/web:1", env: [{name: A}, {name: B}]`
	for name, test := range map[string]struct{ labels, container, want string }{
		"tracking labels": {"team: shop, app.kubernetes.io/managed-by: Helm, kubefed.io/managed: 'false'", usual, ``},
		"a default":       {"team: shop", usual + ", imagePullPolicy: IfNotPresent", ``},
		"another label":   {"team: blog", usual, `{clusters: [a], merge: {metadata: {labels: {team: blog}}}}`},
		"no label":        {"", usual, `{clusters: [a], patch: [{op: remove, path: /metadata/labels/team}]}`},
		"another registry": {"team: shop", `image: "m.io:5000/cache/shop/web:1", env: [{name: A}, {name: B}]`,
			`{clusters: [a], imageRegistry: "m.io:5000/cache"}`},
		"another tag": {"team: shop", `image: "r.io/shop/web:2", env: [{name: A}, {name: B}]`,
			`{clusters: [a], merge: {spec: {template: {spec: {containers: [{name: web, image: "r.io/shop/web:2"}]}}}}}`},
		"one more variable": {"team: shop", `image: "r.io/shop/web:1", env: [{name: A}, {name: B}, {name: C}]`,
			`{clusters: [a], patch: [{op: add, path: /spec/template/spec/containers/0/env/-, value: {name: C}}]}`},
		"one variable less": {"team: shop", `image: "r.io/shop/web:1", env: [{name: B}]`,
			`{clusters: [a], patch: [{op: remove, path: /spec/template/spec/containers/0/env/0}]}`},
		"another order": {"team: shop", `image: "r.io/shop/web:1", env: [{name: B}, {name: A}]`,
			`{clusters: [a], patch: [{op: replace, path: /spec/template/spec/containers/0/env/0/name, value: B},
				{op: replace, path: /spec/template/spec/containers/0/env/1/name, value: A}]}`},
	} {
		t.Run(name, func(t *testing.T) {
			common := fmt.Sprintf(native, "team: shop", usual)
			p := &Plan{copies: inMembers(t, fmt.Sprintf(native, test.labels, test.container), common, common)}
			w, err := p.workloadFromCopies()
			if err != nil {
				t.Fatal(err)
			}
			got := encode(append([]v1.Override{}, w.WorkloadSpec().Overrides...))
			equal(t, parse(t, "{all: ["+test.want+"]}"), parse(t, "{all: "+string(got)+"}"))
			for _, c := range p.copies {
				want, _ := normalize(c.Unstructured)
				got, err := renderNormalized(w, c.member.MemberCluster)
				equal(t, want, got)
				if err != nil {
					t.Error(err)
				}
			}
		})
	}

	first := fmt.Sprintf(native, "", usual)
	p := &Plan{copies: inMembers(t, first, strings.ReplaceAll(first, "app: web", "app: www"))}
	if _, err := p.workloadFromCopies(); err != nil || !strings.Contains(p.Refusal(), `spec.selector.matchLabels.app: "web" -> "www"`) {
		t.Errorf("another selector: %v, %s", err, p.Refusal())
	}
}

func TestTakeLayout(t *testing.T) {
	for name, test := range map[string]struct {
		ranges  [][2]int // start and count
		want    string   // replicas, first ordinal, and each member's weight@firstOrdinal
		overlap string
	}{
		"adjoining":            {ranges: [][2]int{{3, 2}, {0, 3}}, want: "5 from 0: 2 3"},
		"adjoining, from 10":   {ranges: [][2]int{{10, 1}, {0, 0}, {11, 2}}, want: "3 from 10: 1 0 2"},
		"nothing runs":         {ranges: [][2]int{{1, 0}, {1, 0}}, want: "0 from 1: 1 1"},
		"blocks":               {ranges: [][2]int{{0, 2}, {100, 1}}, want: "3 from 0: 2@0 1@100"},
		"blocks, some at zero": {ranges: [][2]int{{0, 0}, {0, 2}, {100, 1}, {50, 0}, {50, 0}}, want: "3 from 0: 0@200 2@0 1@100 0@50 0@300"},
		"overlap":              {ranges: [][2]int{{0, 3}, {1, 5}}, overlap: "a and b both run ordinals 1-2"},
		"one inside another":   {ranges: [][2]int{{2, 1}, {0, 9}}, overlap: "b and a both run ordinal 2"},
	} {
		t.Run(name, func(t *testing.T) {
			var texts []string
			for _, r := range test.ranges {
				texts = append(texts, fmt.Sprintf("{spec: {ordinals: {start: %d}, replicas: %d}}", r[0], r[1]))
			}
			p := &Plan{copies: inMembers(t, texts...)}
			p.checkOrdinals()
			if p.pending() != (test.overlap == "") || !strings.Contains(p.Refusal(), test.overlap) {
				t.Fatalf("refusal: %q; want %q", p.Refusal(), test.overlap)
			}
			if test.overlap != "" {
				return
			}
			set := &v1.FleetStatefulSet{}
			takeLayout(set, p.copies)
			var first int32
			if set.Spec.Ordinals != nil {
				first = set.Spec.Ordinals.Start
			}
			got := fmt.Sprintf("%d from %d:", *set.Spec.Replicas, first)
			for _, entry := range set.Spec.Placement.Clusters {
				got += fmt.Sprint(" ", ptr.Deref(entry.Weight, 1))
				if entry.FirstOrdinal != nil {
					got += fmt.Sprint("@", *entry.FirstOrdinal)
				}
			}
			equal(t, test.want, got)
		})
	}
}

func TestOutdatedPods(t *testing.T) {
	for text, want := range map[string]int32{
		`spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}, status: {replicas: 3, updatedReplicas: 1}`: 2,
		`spec: {replicas: 3, updateStrategy: {rollingUpdate: {partition: 2}}}, status: {replicas: 3, updatedReplicas: 3}`: 0,
		`spec: {replicas: 3, updateStrategy: {type: OnDelete}}, status: {replicas: 3, updatedReplicas: 1}`:                3,
		`spec: {replicas: 3}, status: {replicas: 3, updatedReplicas: 1}`:                                                  0,
	} {
		if got := outdatedPods(inMembers(t, "{kind: StatefulSet, "+text+"}")[0]); got != want {
			t.Errorf("%s: %d; want %d", text, got, want)
		}
	}
}

func TestAnnotations(t *testing.T) {
	const adopt, took = v1.AnnotationAdopt, v1.AnnotationTookOver
	for name, test := range map[string]struct {
		uid, tookOver string
		generation    int64
		frozen        bool
		marks         []string
		want          map[string]string
	}{
		"plain":              {marks: []string{""}, want: map[string]string{adopt: "true"}},
		"no manifest":        {marks: []string{"old/7", "old/9", "old/8"}, want: map[string]string{took: "old/9"}},
		"rebuilt":            {uid: "new", generation: 1, marks: []string{"old/7", ""}, want: map[string]string{adopt: "true", took: "new/7,old/7"}},
		"restored":           {uid: "own", generation: 2, marks: []string{"own/2", "own/9"}, want: map[string]string{took: "own/9"}},
		"taken":              {uid: "new", generation: 2, tookOver: "new/7,old/7", marks: []string{"new/8", "new/9"}, want: map[string]string{}},
		"cut off":            {uid: "new", generation: 1, tookOver: "new/7,old/7", marks: []string{"new/8", "old/7"}, want: map[string]string{took: "new/8,old/7"}},
		"frozen, no cause":   {uid: "own", generation: 3, tookOver: "own/5", frozen: true, want: map[string]string{took: "own/8"}},
		"taken back in turn": {uid: "old", generation: 9, frozen: true, marks: []string{"new/8"}, want: map[string]string{took: "new/8,old/9"}},
	} {
		t.Run(name, func(t *testing.T) {
			w := &v1.FleetDeployment{ObjectMeta: metav1.ObjectMeta{UID: types.UID(test.uid), Generation: test.generation,
				Annotations: map[string]string{took: test.tookOver}}}
			if test.frozen {
				w.Status.Frozen = &v1.Freeze{TookOver: test.tookOver}
			}
			var texts []string
			for _, lastWriter := range test.marks {
				uid, generation, isManaged := strings.Cut(lastWriter, "/")
				texts = append(texts, fmt.Sprintf("{metadata: {labels: {%s: '%t'}, annotations: {%s: '%s', %s: '%s'}}}",
					v1.LabelManaged, isManaged, v1.AnnotationHostUID, uid, v1.AnnotationHostGeneration, generation))
			}
			equal(t, test.want, (&Plan{Workload: w, copies: inMembers(t, texts...)}).annotations())
		})
	}
}

func TestManagerOf(t *testing.T) {
	for metadata, want := range map[string]string{
		`labels: {kubefed.io/managed: "true"}`:                             "KubeFed",
		`labels: {kubefed.io/managed: "false"}`:                            "",
		`labels: {karmada.io/managed: "true"}`:                             "Karmada",
		`ownerReferences: [{kind: Kafka, name: events, controller: true}]`: "Kafka events",
		`ownerReferences: [{kind: ConfigMap, name: anchor}]`:               "",
		`annotations: {argocd.argoproj.io/tracking-id: x}`:                 "Argo CD",
		`labels: {argocd.argoproj.io/instance: x}`:                         "Argo CD",
		`labels: {kustomize.toolkit.fluxcd.io/name: apps}`:                 "Flux's Kustomization apps",
		`labels: {helm.toolkit.fluxcd.io/name: web}`:                       "Flux's HelmRelease web",
		`labels: {app.kubernetes.io/managed-by: Helm}`:                     "",
	} {
		m := managerOf(inMembers(t, "{metadata: {"+metadata+"}}")[0].Unstructured)
		if got := ptr.Deref(m, manager{}).name; got != want {
			t.Errorf("%s: %q; want %q", metadata, got, want)
		}
	}
}

func TestDependencies(t *testing.T) {
	object := func(kind string) func(metadata, value string) string {
		return func(metadata, value string) string {
			return fmt.Sprintf("{apiVersion: v1, kind: %s, metadata: {name: x, %s}, data: {key: %s}}", kind, metadata, value)
		}
	}
	settings, secret, claim := object(kinds.ConfigMap), object(kinds.Secret), object(kinds.PersistentVolumeClaim)
	const karmada = `labels: {karmada.io/managed: "true"}`
	for name, test := range map[string]struct {
		found   []string
		host    string
		stored  bool
		adopter Adopter
		want    string
	}{
		"the same":                  {found: []string{settings("", "one"), settings("", "one")}, want: "created"},
		"differs":                   {found: []string{settings("", "one"), settings("", "two")}, want: "created, override"},
		"the host has another":      {found: []string{settings("", "one"), settings("", "one")}, host: settings("uid: h", "two"), want: "override"},
		"the host is a member":      {found: []string{settings("uid: h", "one"), settings("", "one")}, host: settings("uid: h", "one")},
		"in one member only":        {found: []string{settings("", "one")}, want: "warning"},
		"another's":                 {found: []string{settings(karmada, "one"), settings("", "one")}, want: "local"},
		"a claim":                   {found: []string{claim("", "one"), claim("", "one")}, want: "local"},
		"a Secret":                  {found: []string{secret("annotations: {copy: hush}", "hush"), secret("", "hush")}, want: "created"},
		"Secrets differ":            {found: []string{secret("", "hush"), secret("", "hush2")}, want: "local"},
		"the host's Secret differs": {found: []string{secret("", "hush"), secret("", "hush")}, host: secret("uid: h", "hush2"), want: "local"},

		"a spec, and they differ": {stored: true, found: []string{settings("", "one"), settings("", "two")}, want: "warning"},
		"a spec would change it":  {stored: true, found: []string{secret("", "hush"), secret("", "hush")}, host: secret("uid: h", "hush2"), want: "refusal"},
		"a spec, and another's":   {stored: true, found: []string{settings(karmada, "one"), settings("", "one")}, host: settings("uid: h", "one"), want: "refusal"},
		"a spec may change it": {stored: true, adopter: Adopter{AllowChanges: true},
			found: []string{secret("", "hush"), secret("", "hush")}, host: secret("uid: h", "hush2")},
		"a spec takes what runs": {stored: true, adopter: Adopter{TakeLive: true},
			found: []string{settings("", "one"), settings("", "two")}, host: settings("uid: h", "one"), want: "override"},
	} {
		t.Run(name, func(t *testing.T) {
			p := &Plan{Workload: &v1.FleetDeployment{}, copies: inMembers(t, "{}", "{}")}
			if test.stored {
				p.stored = &v1.FleetDeployment{}
			}
			n := &requiredObject{neededBy: []*member{p.copies[0].member, p.copies[1].member}, found: inMembers(t, test.found...)}
			n.ref = refTo(n.found[0].Unstructured)
			test.adopter.planned = map[string]*unstructured.Unstructured{}
			d := &dependency{Adopter: &test.adopter, requiredObject: n, plan: p, onHost: test.host != ""}
			if d.onHost {
				d.source = inMembers(t, test.host)[0].Unstructured
			}
			if err := d.decide(); err != nil {
				t.Fatal(err)
			}
			var got []string
			spec := p.Workload.WorkloadSpec()
			for i, count := range []int{len(p.Objects), len(spec.Overrides), len(spec.Dependencies.Local), len(p.Warnings), len(p.Refusals)} {
				if count > 0 {
					got = append(got, []string{"created", "override", "local", "warning", "refusal"}[i])
				}
			}
			equal(t, test.want, strings.Join(got, ", "))

			var said strings.Builder
			if err := WriteManifests(&said, []*Plan{p}); err != nil {
				t.Fatal(err)
			}
			fmt.Fprint(&said, p.Steps(), p.Warnings, p.Refusals)
			if strings.Contains(said.String(), "hush") {
				t.Errorf("a Secret's value is shown:\n%s", said.String())
			}
		})
	}
}
