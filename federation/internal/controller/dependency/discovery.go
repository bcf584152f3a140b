package dependency

import (
	"context"
	"errors"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"

	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/internal/kinds"
)

// discoveringSource lists and watches a kind, whose resource it finds through the member's discovery.
type discoveringSource struct {
	watchKey
	connection *cluster.Connection
	client     metadata.ResourceInterface
}

var errNotServed = errors.New("the member has no such namespaced kind; check kind and apiVersion")

func (d *discoveringSource) List(ctx context.Context, options metav1.ListOptions) (*metav1.PartialObjectMetadataList, error) {
	if d.client == nil {
		resource, err := d.resource(ctx)
		if err != nil {
			return nil, err
		}
		client, err := metadata.NewForConfigAndClient(d.connection.Config, d.connection.HTTP)
		if err != nil {
			return nil, err
		}
		d.client = client.Resource(resource).Namespace(d.namespace)
	}
	return d.client.List(ctx, options)
}

func (d *discoveringSource) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	return d.client.Watch(ctx, options)
}

func (d *discoveringSource) resource(ctx context.Context) (schema.GroupVersionResource, error) {
	resource, found := builtIn[d.kind.GroupKind()]
	switch {
	case found:
		return resource, nil
	case kinds.NeverCopied(d.kind.GroupKind()):
		return resource, errNeverCopied
	}
	// A RESTMapper would also accept a kind in lower case, such as "pod", which NeverCopied does not know.
	served, err := d.connection.Kube.Discovery().ServerResourcesForGroupVersionWithContext(ctx, d.kind.GroupVersion().String())
	if err != nil {
		return resource, err
	}
	for _, r := range served.APIResources {
		if r.Kind == d.kind.Kind && r.Namespaced && !strings.Contains(r.Name, "/") {
			return d.kind.GroupVersion().WithResource(r.Name), nil
		}
	}
	return resource, errNotServed
}
