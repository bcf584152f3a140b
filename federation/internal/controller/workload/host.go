package workload

import (
	"context"
	"encoding/json"
	"time"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/kinds/reader"
	"shoal.dev/shoal/internal/render"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const hostTimeout = 15 * time.Second

// host reads and writes the host cluster.
type host struct {
	kube kubernetes.Interface
	live client.WithWatch
	// metadata patches workloads, and avoids the decoding of whole replies.
	metadata  metadata.Interface
	revisions toolscache.Indexer
}

func newHost(mgr manager.Manager, live client.WithWatch) (*host, error) {
	h := &host{live: live}
	config := rest.CopyConfig(mgr.GetConfig())
	config.ContentType = runtime.ContentTypeProtobuf
	var err error
	if h.kube, err = kubernetes.NewForConfigAndClient(config, mgr.GetHTTPClient()); err != nil {
		return nil, err
	}
	h.metadata, err = metadata.NewForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	return h, err
}

// isOutdated is true for a write that failed because its object has changed. The event of that change will follow.
func isOutdated(err error) bool { return apierrors.IsConflict(err) || apierrors.IsNotFound(err) }

// replace sets one field of a workload or an application by compare-and-swap, and returns the new version.
func (h *host) replace(ctx context.Context, w client.Object, path string, value any, subresources ...string) (string, error) {
	type operation struct {
		Op    string `json:"op"`
		Path  string `json:"path"`
		Value any    `json:"value"`
	}
	patch, err := json.Marshal([]operation{{"replace", "/metadata/resourceVersion", w.GetResourceVersion()}, {"add", path, value}})
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(ctx, hostTimeout)
	defer cancel()
	written, err := h.metadata.Resource(v1.GroupVersion.WithResource(reader.ResourceOf(w))).Namespace(w.GetNamespace()).
		Patch(ctx, w.GetName(), types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: v1.FieldManager}, subresources...)
	if err != nil {
		return "", err
	}
	return written.ResourceVersion, nil
}

// logHostError is for a failed write that is not tried again.
func (c *Controller) logHostError(ctx context.Context, key capacity.WorkloadKey, err error) {
	if ctx.Err() == nil && !isOutdated(err) {
		c.logger(&key).Error(err, "Could not write to the host")
	}
}

func (h *host) namespaceLabels(ctx context.Context, name string) (map[string]string, error) {
	namespace, err := h.kube.CoreV1().Namespaces().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	labels := render.CopiedLabels(namespace.Labels)
	delete(labels, corev1.LabelMetadataName)
	return labels, nil
}

// crdIsDeleted asks the API server, because a cache might learn of it only after the deletion of the objects.
func (h *host) crdIsDeleted(ctx context.Context, w v1.Workload) (bool, error) {
	definitions := h.metadata.Resource(apiextensionsv1.SchemeGroupVersion.WithResource("customresourcedefinitions"))
	definition, err := definitions.Get(ctx, kinds.Of(w).Resource().GroupResource().String(), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return true, nil
	}
	return err == nil && definition.DeletionTimestamp != nil, err
}
