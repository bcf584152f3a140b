package render

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

func TestPortable(t *testing.T) {
	object := func(kind, metadata, rest string) *unstructured.Unstructured {
		return decoded[unstructured.Unstructured]("{apiVersion: v1, kind: " + kind + ", metadata: {name: web, namespace: shop, " + metadata + "}, " + rest + "}")
	}
	const bare = "labels: {}, annotations: {}"
	for _, c := range []struct{ name, kind, metadata, rest, wantMetadata, want string }{{
		name: "the host's bookkeeping", kind: "Secret",
		metadata: `uid: u, resourceVersion: "7", finalizers: [f], ownerReferences: [{name: o}], labels: {app: web, shoal.dev/managed: "true"},
			annotations: {note: kept, kubectl.kubernetes.io/last-applied-configuration: values}`,
		rest:         "data: {k: dg==}, immutable: true, status: {}",
		wantMetadata: "labels: {app: web}, annotations: {note: kept}", want: "data: {k: dg==}, immutable: true",
	}, {
		name: "addresses, where nothing says who set them", kind: "Service", metadata: "uid: u",
		rest: `spec: {type: LoadBalancer, clusterIP: 10.0.0.7, clusterIPs: [10.0.0.7], ipFamilies: [IPv4], ipFamilyPolicy: SingleStack,
			healthCheckNodePort: 30001, ports: [{port: 80, nodePort: 30002}]}`,
		wantMetadata: bare, want: "spec: {type: LoadBalancer, ports: [{port: 80}]}",
	}, {
		name: "a headless Service", kind: "Service", rest: "spec: {clusterIP: None, clusterIPs: [None], ipFamilyPolicy: PreferDualStack}",
		wantMetadata: bare, want: "spec: {clusterIP: None, ipFamilyPolicy: PreferDualStack}",
	}, {
		name: "an account's tokens", kind: "ServiceAccount", rest: "secrets: [{name: token}], imagePullSecrets: [{name: registry}]",
		wantMetadata: bare, want: "imagePullSecrets: [{name: registry}]",
	}, {
		name: "a bound claim of the default class", kind: "PersistentVolumeClaim",
		metadata: `annotations: {pv.kubernetes.io/bind-completed: "yes", volume.kubernetes.io/selected-node: node},
			managedFields: [{manager: kubectl, apiVersion: v1, fieldsV1: {"f:spec": {"f:accessModes": {}}}}]`,
		rest:         "spec: {accessModes: [ReadWriteOnce], volumeName: pv-1, storageClassName: gp3}",
		wantMetadata: bare, want: "spec: {accessModes: [ReadWriteOnce]}",
	}, {
		name: "a claim of a chosen class", kind: "PersistentVolumeClaim",
		metadata: `managedFields: [{manager: kubectl, apiVersion: v1, fieldsV1: {"f:spec": {"f:storageClassName": {}}}}]`, rest: "spec: {storageClassName: fast}",
		wantMetadata: bare, want: "spec: {storageClassName: fast}",
	}, {
		name: "a generated pull secret", kind: "ServiceAccount", rest: "imagePullSecrets: [{name: registry}, {name: web-dockercfg-x7k2p}]",
		metadata: `managedFields: [{manager: helm, apiVersion: v1, fieldsV1: {"f:automountServiceAccountToken": {}}},
			{manager: openshift.io/image-registry-pull-secrets_service-account-controller, apiVersion: v1, fieldsV1: {"f:imagePullSecrets": {}}}]`,
		wantMetadata: bare, want: "imagePullSecrets: [{name: registry}]",
	}, {
		name: "what a controller has recorded", kind: "Service", rest: "spec: {type: LoadBalancer}",
		metadata: `annotations: {a.example/id: "7", b.example/id: "8", by-hand: "9"}, managedFields: [
			{manager: helm, apiVersion: v1, fieldsV1: {"f:spec": {"f:type": {}}}},
			{manager: a-cloud-controller-manager, apiVersion: v1, fieldsV1: {"f:metadata": {"f:annotations": {"f:a.example/id": {}}}}},
			{manager: balancer, apiVersion: v1, fieldsV1: {"f:metadata": {"f:annotations": {"f:b.example/id": {}}}}},
			{manager: balancer, apiVersion: v1, subresource: status, fieldsV1: {"f:status": {}}},
			{manager: script, apiVersion: v1, fieldsV1: {"f:metadata": {"f:annotations": {"f:by-hand": {}}}}}]`,
		wantMetadata: `labels: {}, annotations: {by-hand: "9"}`, want: "spec: {type: LoadBalancer}",
	}, {
		name: "fields of another API version", kind: "Widget", rest: "spec: {size: 1}",
		metadata:     `managedFields: [{manager: helm, apiVersion: v1beta1, fieldsV1: {"f:spec": {"f:count": {}}}}]`,
		wantMetadata: bare, want: "spec: {size: 1}",
	}, {
		name: "a chart's instance label", kind: "Service", metadata: "labels: {app.kubernetes.io/instance: shop}", rest: "spec: {}",
		wantMetadata: "labels: {app.kubernetes.io/instance: shop}, annotations: {}", want: "spec: {}",
	}, {
		name: "Argo CD's instance label", kind: "Service", rest: "spec: {}",
		metadata: `labels: {app.kubernetes.io/instance: shop}, managedFields: [{manager: argocd-controller, apiVersion: v1,
			fieldsV1: {"f:spec": {}, "f:metadata": {"f:labels": {"f:app.kubernetes.io/instance": {}}}}}]`,
		wantMetadata: bare, want: "spec: {}",
	}, {
		name: "a divided budget", kind: "PodDisruptionBudget", metadata: `annotations: {shoal.dev/whole-budget: '{"minAvailable":4}'}`,
		rest: "spec: {maxUnavailable: 1}", wantMetadata: bare, want: "spec: {minAvailable: 4}",
	}} {
		t.Run(c.name, func(t *testing.T) {
			source := object(c.kind, c.metadata, c.rest)
			if diff := cmp.Diff(object(c.kind, c.wantMetadata, c.want), Portable(source)); diff != "" {
				t.Error(diff)
			}
			if diff := cmp.Diff(object(c.kind, c.metadata, c.rest), source); diff != "" {
				t.Errorf("the source was changed: %s", diff)
			}
		})
	}
}

// balancer is a Service to which the host has added a class, an ID, defaults and one of its two node ports.
const balancer = `{apiVersion: v1, kind: Service, metadata: {name: a, uid: u, annotations: {kubernetes.digitalocean.com/load-balancer-id: "7"},
	managedFields: [{manager: kubectl, apiVersion: v1, fieldsV1: {"f:spec": {"f:type": {}, "f:allocateLoadBalancerNodePorts": {},
		"f:externalTrafficPolicy": {}, "f:ports": {'k:{"port":80}': {".": {}, "f:nodePort": {}}, 'k:{"port":81}': {".": {}}}}}}]},
	spec: {type: LoadBalancer, loadBalancerClass: aws, allocateLoadBalancerNodePorts: true, externalTrafficPolicy: Cluster,
		ports: [{port: 80, nodePort: 30007}, {port: 81, nodePort: 31000}]}}`

func TestAServiceInAMember(t *testing.T) {
	const (
		defaults = "type: LoadBalancer, allocateLoadBalancerNodePorts: true, externalTrafficPolicy: Cluster, "
		pinned   = "ports: [{port: 80, nodePort: 30007}, {port: 81}]"
	)
	source := SourceOf(decoded[unstructured.Unstructured](balancer))
	for override, want := range map[string]string{
		`merge: {}`: defaults + pinned,
		`merge: {spec: {loadBalancerClass: aws}}`: defaults + pinned + ", loadBalancerClass: aws",
		`merge: {spec: {type: NodePort}}`:         "type: NodePort, externalTrafficPolicy: Cluster, " + pinned,
		`merge: {spec: {type: ClusterIP}}`:        "type: ClusterIP, ports: [{port: 80}, {port: 81}]",

		`patch: [{op: remove, path: /spec/loadBalancerClass}]`:              defaults + pinned,
		`patch: [{op: replace, path: /spec/loadBalancerClass, value: own}]`: defaults + pinned + ", loadBalancerClass: own",
		`patch: [{op: test, path: /spec/loadBalancerClass, value: aws}]`:    defaults + pinned,
	} {
		t.Run(override, func(t *testing.T) {
			got, err := Dependency(source, RevisionOf(deployment(inEast("target: {kind: Service, name: a}, "+override))), east)
			if err != nil {
				t.Fatal(err)
			}
			expectJSON(t, got, "{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {"+want+"}}")
		})
	}
}

func TestALoadBalancerOfTheFirstReleaseStaysAsItIs(t *testing.T) {
	copied := `{"f:metadata": {"f:annotations": {"f:kubernetes.digitalocean.com/load-balancer-id": {}}}, "f:spec": {"f:loadBalancerClass": {}}}`
	expectJSON(t, SourceOfEarlierCopy(decoded[unstructured.Unstructured](balancer), []byte(copied)).written, `{apiVersion: v1, kind: Service,
		metadata: {name: a, labels: {}, annotations: {kubernetes.digitalocean.com/load-balancer-id: "7"}}, spec: {type: LoadBalancer,
		loadBalancerClass: aws, allocateLoadBalancerNodePorts: true, externalTrafficPolicy: Cluster, ports: [{port: 80}, {port: 81}]}}`)
}

func TestARoleTakesNoOverrideWhereShoalMayGrantAnything(t *testing.T) {
	role := SourceOf(decoded[unstructured.Unstructured]("{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: a}}"))
	revision := RevisionOf(deployment(inEast(`target: {kind: Role, name: a}, merge: {rules: [{verbs: ["*"]}]}`)))
	allowed := east.DeepCopy()
	allowed.Annotations = map[string]string{v1.AnnotationRolesAllowed: "true"}
	if _, err := Dependency(role, revision, allowed); err == nil || !strings.Contains(err.Error(), "Role a takes no override") {
		t.Errorf("got %v", err)
	}
	if _, err := Dependency(role, revision, east); err != nil {
		t.Errorf("where the member limits Shoal to its own rights, got %v", err)
	}
}
