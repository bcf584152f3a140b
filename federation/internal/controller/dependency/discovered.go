package dependency

import (
	"context"
	"errors"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
)

// discovered lists and watches a kind wherever the member serves it.
type discovered struct {
	lookoutKey
	client metadata.ResourceInterface
}

var errNotServed = errors.New("the member has no such namespaced kind; check kind and apiVersion")

func (d *discovered) List(ctx context.Context, options metav1.ListOptions) (*metav1.PartialObjectMetadataList, error) {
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

func (d *discovered) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	return d.client.Watch(ctx, options)
}

func (d *discovered) resource(ctx context.Context) (schema.GroupVersionResource, error) {
	resource, found := builtIn[d.kind.GroupKind()]
	switch {
	case found:
		return resource, nil
	case barred(d.kind.GroupKind()):
		return resource, errBarred
	}
	path := "/apis/" + d.kind.GroupVersion().String()
	if d.kind.Group == "" {
		path = "/api/" + d.kind.Version
	}
	var served metav1.APIResourceList
	if err := d.connection.Kube.Discovery().RESTClient().Get().AbsPath(path).Do(ctx).Into(&served); err != nil {
		return resource, err
	}
	for _, r := range served.APIResources {
		if r.Kind == d.kind.Kind && r.Namespaced && !strings.Contains(r.Name, "/") {
			return d.kind.GroupVersion().WithResource(r.Name), nil
		}
	}
	return resource, errNotServed
}
