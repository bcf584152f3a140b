package render

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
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
		name: "addresses", kind: "Service",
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
			managedFields: [{manager: kubectl, fieldsV1: {"f:spec": {"f:accessModes": {}}}}]`,
		rest:         "spec: {accessModes: [ReadWriteOnce], volumeName: pv-1, storageClassName: gp3}",
		wantMetadata: bare, want: "spec: {accessModes: [ReadWriteOnce]}",
	}, {
		name: "a claim of a chosen class", kind: "PersistentVolumeClaim",
		metadata: `managedFields: [{manager: kubectl, fieldsV1: {"f:spec": {"f:storageClassName": {}}}}]`, rest: "spec: {storageClassName: fast}",
		wantMetadata: bare, want: "spec: {storageClassName: fast}",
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
