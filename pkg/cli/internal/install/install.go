package install

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const (
	fieldManager = "shoal-install"
	// controllerName names the controller's Deployment and its Lease.
	controllerName = "shoal"
	crdKind        = "CustomResourceDefinition"
	pollInterval   = 100 * time.Millisecond
	waitTimeout    = 2 * time.Minute
)

// Host is the cluster to install on, with the functions that print progress.
type Host struct {
	Client    client.Client
	Discovery *discovery.DiscoveryClient
	Printf    func(format string, args ...any)
	Warnf     func(format string, args ...any)
}

// ControllerImage returns the image of the controller's Deployment, or "" if there is none.
func ControllerImage(ctx context.Context, host client.Reader) (string, error) {
	var deployment appsv1.Deployment
	if err := host.Get(ctx, client.ObjectKey{Namespace: v1.SystemNamespace, Name: controllerName}, &deployment); err != nil {
		return "", client.IgnoreNotFound(err)
	}
	return deployment.Spec.Template.Spec.Containers[0].Image, nil
}

// Install applies the objects, which start with Manifests, and waits until Shoal's kinds are served.
func (h Host) Install(ctx context.Context, objects []*unstructured.Unstructured) error {
	var crds []string
	for _, object := range objects {
		outcome, err := h.apply(ctx, object)
		if apierrors.IsForbidden(err) {
			return fmt.Errorf("%w\nInstalling takes a cluster administrator; it is safe to run it again", err)
		} else if err != nil {
			return err
		}
		h.Printf("%s %s\n", objectRef(object), outcome)
		if object.GetKind() == crdKind {
			crds = append(crds, object.GetName())
		}
	}
	return h.waitUntilServed(ctx, crds)
}

func (h Host) apply(ctx context.Context, object *unstructured.Unstructured) (outcome string, err error) {
	before := &metav1.PartialObjectMetadata{}
	before.SetGroupVersionKind(object.GroupVersionKind())
	if err := h.Client.Get(ctx, client.ObjectKeyFromObject(object), before); client.IgnoreNotFound(err) != nil {
		return "", err
	}
	if before.DeletionTimestamp != nil {
		return "", fmt.Errorf("%s is being deleted\nWait until it is gone, or finish with 'shoal uninstall', and install again",
			objectRef(object))
	}
	err = h.Client.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner(fieldManager), client.ForceOwnership)
	switch {
	case err != nil:
		return "", err
	case before.ResourceVersion == "":
		return "created", nil
	case before.ResourceVersion == object.GetResourceVersion():
		return "unchanged", nil
	}
	return "configured", nil
}

// waitUntilServed polls discovery, because clients find a kind there, and discovery lags behind a CRD's conditions.
func (h Host) waitUntilServed(ctx context.Context, crds []string) error {
	err := wait.PollUntilContextTimeout(ctx, pollInterval, waitTimeout, true, func(context.Context) (bool, error) {
		served, err := h.Discovery.ServerResourcesForGroupVersionWithContext(ctx, v1.GroupVersion.String())
		if err != nil {
			return false, client.IgnoreNotFound(err)
		}
		for _, resource := range served.APIResources {
			crds = slices.DeleteFunc(crds, func(crd string) bool { return crd == resource.Name+"."+v1.GroupVersion.Group })
		}
		return len(crds) == 0, nil
	})
	if wait.Interrupted(err) && ctx.Err() == nil {
		return fmt.Errorf("the host does not serve %s after %v\nSee why with 'kubectl describe crd %s'",
			strings.Join(crds, ", "), waitTimeout, crds[0])
	}
	return err
}

func objectRef(object *unstructured.Unstructured) string {
	return strings.ToLower(object.GetKind()) + "/" + object.GetName()
}
