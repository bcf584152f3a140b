package dependency

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"shoal.dev/shoal/internal/podspec"
	"shoal.dev/shoal/internal/render"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

var east = &v1.MemberCluster{ObjectMeta: metav1.ObjectMeta{Name: "east"}}

func decode[T any](t testing.TB, text string) *T {
	t.Helper()
	value := new(T)
	if err := yaml.UnmarshalStrict([]byte(text), value); err != nil {
		t.Fatal(err)
	}
	return value
}

func workload(t testing.TB, stateful bool, spec string) v1.Workload {
	t.Helper()
	text := "{metadata: {name: web, namespace: shop}, spec: {selector: {}, " + spec + "}}"
	if stateful {
		return decode[v1.FleetStatefulSet](t, text)
	}
	return decode[v1.FleetDeployment](t, text)
}

func summary(s needSet) map[string]string {
	names := map[reason]string{selecting: "selecting", optional: "optional", required: "required", included: "included", local: "local"}
	usages := map[string]string{}
	for r, u := range s.usages {
		usages[r.String()] = names[u.reason]
		if !u.current {
			usages[r.String()] += ", earlier"
		}
		if u.overridesDigest != "" {
			usages[r.String()] += ", overridden"
		}
	}
	return usages
}

func TestNeeds(t *testing.T) {
	lookup := lookups{services: newServiceIndex(), pullSecrets: func(account string) []string {
		return map[string][]string{"puller": {"registry"}}[account]
	}}
	for name, labels := range map[string]map[string]string{
		"shop/front": {"app": "web"}, "shop/canary": {"app": "web", "track": "canary"}, "shop/manual": nil, "bank/foreign": {"app": "web"},
		"shop/first": {"statefulset.kubernetes.io/pod-name": "web-0"}, "shop/other": {"statefulset.kubernetes.io/pod-name": "web-cache-0"},
	} {
		lookup.services.set(types.NamespacedName{Namespace: name[:4], Name: name[5:]}, podspec.NewServiceSelector(labels))
	}
	for _, c := range []struct {
		name, spec, earlier string
		stateful            bool
		want                map[string]string
		warnings            []string
	}{{
		name: "nothing", spec: `template: {spec: {containers: [{name: web}]}}`, want: map[string]string{},
	}, {
		name: "environment",
		spec: `template: {spec: {
			initContainers: [{name: init, envFrom: [{configMapRef: {name: a}}, {secretRef: {name: b, optional: true}}]}],
			containers: [{name: web, env: [{name: A, value: x}, {name: B, valueFrom: {secretKeyRef: {name: c, key: k}}},
				{name: C, valueFrom: {configMapKeyRef: {name: a, key: k, optional: true}}},
				{name: D, valueFrom: {configMapKeyRef: {name: d, key: k, optional: true}}}]}]}}`,
		want: map[string]string{"ConfigMap a": "required", "Secret b": "optional", "Secret c": "required", "ConfigMap d": "optional"},
	}, {
		name: "volumes",
		spec: `template: {spec: {volumes: [{configMap: {name: a}}, {secret: {secretName: b}}, {persistentVolumeClaim: {claimName: c}},
			{projected: {sources: [{configMap: {name: d}}, {secret: {name: e, optional: true}}, {configMap: {name: kube-root-ca.crt}}]}},
			{csi: {nodePublishSecretRef: {name: f}}}, {csi: {}}, {azureFile: {secretName: g}}, {cephfs: {secretRef: {name: h}}},
			{cinder: {secretRef: {name: i}}}, {flexVolume: {secretRef: {name: j}}}, {iscsi: {secretRef: {name: k}}},
			{rbd: {secretRef: {name: l}}}, {scaleIO: {secretRef: {name: m}}}, {storageos: {secretRef: {name: o}}}]}}`,
		want: map[string]string{"ConfigMap a": "required", "Secret b": "required", "PersistentVolumeClaim c": "required",
			"ConfigMap d": "required", "Secret e": "optional", "Secret f": "required", "Secret g": "required", "Secret h": "required",
			"Secret i": "required", "Secret j": "required", "Secret k": "required", "Secret l": "required", "Secret m": "required", "Secret o": "required"},
	}, {
		name: "an account and its pull secrets",
		spec: `template: {spec: {serviceAccount: puller, imagePullSecrets: [{name: own}], resourceClaims: [{name: g, resourceClaimTemplateName: gpu}]}}`,
		want: map[string]string{"ServiceAccount puller": "required", "Secret registry": "required", "Secret own": "required", "ResourceClaimTemplate gpu": "required"},
	}, {
		name: "a local account",
		spec: `template: {spec: {serviceAccountName: puller}}, dependencies: {local: [{kind: ServiceAccount, name: puller}]}`,
		want: map[string]string{"ServiceAccount puller": "local"},
	}, {
		name: "the default account",
		spec: `template: {spec: {serviceAccountName: default}}, dependencies: {include: [{kind: ServiceAccount, name: default}, {kind: Ingress, name: web}]}`,
		want: map[string]string{"Ingress web": "included"}, warnings: []string{"ServiceAccount default is not copied: each cluster makes its own"},
	}, {
		name: "Services", spec: `template: {metadata: {labels: {app: web, track: stable}}}`, want: map[string]string{"Service front": "selecting"},
	}, {
		name: "a StatefulSet", stateful: true,
		spec: `serviceName: peers, volumeClaimTemplates: [{metadata: {name: data}}],
			template: {spec: {volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]}}`,
		want: map[string]string{"Service peers": "required", "Service first": "selecting"},
	}, {
		name: "after overrides",
		spec: `template: {metadata: {labels: {app: web}}, spec: {volumes: [{name: v, configMap: {name: a}}]}}, overrides: [
			{clusters: [east], merge: {spec: {template: {metadata: {labels: {track: canary}}, spec: {volumes: [{name: v, configMap: {name: b}}]}}}}},
			{clusters: [east], target: {kind: ConfigMap, name: b}, merge: {data: {k: v}}},
			{clusters: [west], target: {kind: Service, name: front}, merge: {spec: {type: NodePort}}},
			{clusters: [west], target: {kind: Service, name: none}, merge: {spec: {type: NodePort}}},
			{clusters: [east], target: {kind: ConfigMap, name: a}, merge: {data: {k: v}}}]`,
		want:     map[string]string{"ConfigMap b": "required, overridden", "Service front": "selecting", "Service canary": "selecting"},
		warnings: []string{"spec.overrides[4] has no effect: ConfigMap a is not copied with this workload"},
	}, {
		name: "an earlier revision",
		spec: `template: {spec: {volumes: [{configMap: {name: new}}, {secret: {secretName: both, optional: true}}]}}`,
		earlier: `template: {spec: {volumes: [{configMap: {name: old}}, {secret: {secretName: both}}]}}, overrides: [
			{clusters: [east], target: {kind: ConfigMap, name: old}, merge: {}}, {clusters: [east], target: {kind: Secret, name: both}, merge: {}}]`,
		want: map[string]string{"ConfigMap new": "required", "Secret both": "optional", "ConfigMap old": "required, earlier, overridden"},
	}} {
		t.Run(c.name, func(t *testing.T) {
			w := workload(t, c.stateful, c.spec)
			revisions := []render.Revision{render.RevisionOf(w)}
			if c.earlier != "" {
				revisions = append(revisions, render.RevisionOf(workload(t, c.stateful, c.earlier)))
			}
			base, err := render.NewBase(w, revisions[0], east)
			if err != nil {
				t.Fatal(err)
			}
			revisions[0].Template = *base.Template()
			s := needsOf(w, revisions, east, lookup)
			if diff := cmp.Diff(c.want, summary(s)) + cmp.Diff(c.warnings, s.warnings); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestServiceIndexFollowsChanges(t *testing.T) {
	index, front := newServiceIndex(), types.NamespacedName{Namespace: "shop", Name: "front"}
	web, api := map[string]string{"app": "web"}, map[string]string{"app": "api"}
	index.set(front, web)
	index.set(front, api)
	if got := index.selecting("shop", web); got != nil {
		t.Errorf("the old selector still finds %v", got)
	}
	if diff := cmp.Diff([]string{"front"}, index.selecting("shop", api)); diff != "" {
		t.Error(diff)
	}
	if index.set(front, nil); len(index.byLabel)+len(index.services) > 0 {
		t.Errorf("a deleted Service left %v", index)
	}
}

func BenchmarkNeedsAmong10000Services(b *testing.B) {
	lookup := lookups{services: newServiceIndex()}
	for i := range 10_000 {
		name := fmt.Sprint("app-", i)
		lookup.services.set(types.NamespacedName{Namespace: "shop", Name: name}, podspec.ServiceSelector{"team": "shop", "app": name})
	}
	w := workload(b, false, `template: {metadata: {labels: {team: shop, app: web}}, spec: {containers: [{name: web}]}}`)
	revisions := []render.Revision{render.RevisionOf(w)}
	b.ReportAllocs()
	for b.Loop() {
		needsOf(w, revisions, east, lookup)
	}
}
