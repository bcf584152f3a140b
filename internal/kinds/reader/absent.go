package reader

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/internal/podspec"
)

// IsAbsent is true if the host is known not to have an object that a pod refers to. It reads only metadata, and takes an
// object that the caller may not read to be there.
func IsAbsent(ctx context.Context, host client.Reader, namespace string, r podspec.Reference) (bool, error) {
	object := &metav1.PartialObjectMetadata{}
	object.SetGroupVersionKind(r.WithVersion("v1"))
	if len(rest.IsValidPathSegmentName(r.Name)) > 0 {
		return true, nil
	}
	switch err := host.Get(ctx, client.ObjectKey{Namespace: namespace, Name: r.Name}, object); {
	case apierrors.IsNotFound(err):
		return true, nil
	case apierrors.IsForbidden(err):
		return false, nil
	default:
		return false, err
	}
}
