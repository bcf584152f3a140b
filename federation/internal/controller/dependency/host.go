package dependency

import (
	"context"
	"fmt"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
)

// host reads the objects that are copied. It caches no contents: its informers only say when to read again.
type host struct {
	grantedKinds
	// ctx bounds the informers, and carries the logger.
	ctx context.Context
	// id is the UID of the host's kube-system.
	id       string
	dynamic  dynamic.Interface
	metadata metadata.Interface
	// watched holds each schema.GroupVersionResource that has a metadata informer.
	watched sync.Map
}

func connectHost(ctx context.Context, config *rest.Config) (*host, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	h := &host{ctx: ctx}
	if h.kube, err = kubernetes.NewForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	if h.dynamic, err = dynamic.NewForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	if h.metadata, err = metadata.NewForConfigAndClient(config, client); err != nil {
		return nil, err
	}
	system, err := h.kube.CoreV1().Namespaces().Get(ctx, metav1.NamespaceSystem, metav1.GetOptions{})
	if err != nil {
		return nil, fmt.Errorf("identifying the host: %w", err)
	}
	h.id = string(system.UID)
	return h, nil
}

// get returns nil if the host has no such object.
func (h *host) get(ctx context.Context, resource schema.GroupVersionResource, key objectKey) (*unstructured.Unstructured, error) {
	if len(rest.IsValidPathSegmentName(key.name)) > 0 {
		return nil, nil
	}
	object, err := h.dynamic.Resource(resource).Namespace(key.namespace).Get(ctx, key.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, err
}
