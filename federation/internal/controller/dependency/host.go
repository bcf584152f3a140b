package dependency

import (
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"

	"shoal.dev/shoal/federation/internal/cluster/reflector"
)

// host reads the objects that are copied. It caches none: its watches, of metadata alone, only say when to read again.
type host struct {
	catalog
	// id is the UID of the host's kube-system.
	id       string
	keeper   *Keeper
	dynamic  dynamic.Interface
	metadata metadata.Interface
	followed sync.Map // of schema.GroupVersionResource
}

func connectHost(ctx context.Context, config *rest.Config, k *Keeper) (*host, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	client, err := rest.HTTPClientFor(config)
	if err != nil {
		return nil, err
	}
	h := &host{keeper: k}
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

// read returns nil where the host has no such object. From then on, changes to objects of its kind are noticed.
func (h *host) read(ctx context.Context, resource schema.GroupVersionResource, at address) (*unstructured.Unstructured, error) {
	if _, already := h.followed.LoadOrStore(resource, true); !already && at.kind != serviceKind {
		go reflector.Run(h.keeper.ctx, h.metadata.Resource(resource), metav1.ListOptions{},
			&sourceSink[*metav1.PartialObjectMetadata]{keeper: h.keeper, kind: at.kind}, h.keeper.logFailure(at.kind))
	}
	if len(rest.IsValidPathSegmentName(at.name)) > 0 {
		return nil, nil
	}
	object, err := h.dynamic.Resource(resource).Namespace(at.namespace).Get(ctx, at.name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	}
	return object, err
}

// logFailure reports once that a watch on the host has broken.
func (k *Keeper) logFailure(kind schema.GroupKind) func(error) {
	failing := false
	return func(err error) {
		if _, answered := statusOf(err); answered && !failing {
			klog.FromContext(k.ctx).Error(err, "Cannot follow dependencies on the host", "kind", kind.String())
		}
		failing = err != nil
	}
}

// followServices returns once the Services have been listed. Their selectors decide what each workload needs.
func (k *Keeper) followServices() error {
	first := make(chan error, 1)
	logFailure := k.logFailure(serviceKind)
	sink := &serviceSink{sourceSink: sourceSink[*corev1.Service]{keeper: k, kind: serviceKind}}
	go reflector.Run(k.ctx, k.host.kube.CoreV1().Services(""), metav1.ListOptions{}, sink, func(err error) {
		logFailure(err)
		if err == nil || apierrors.IsForbidden(err) {
			select {
			case first <- err:
			default:
			}
		}
	})
	select {
	case err := <-first:
		return err
	case <-k.ctx.Done():
		return k.ctx.Err()
	}
}
