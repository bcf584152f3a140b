package federation

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"

	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/internal/kinds/reader"
	"shoal.dev/shoal/internal/podspec"
)

// findMissing returns, by member, those of the required objects that are neither on the host nor in the member.
func (o *Observer) findMissing(ctx context.Context, views []cluster.View, namespace string, required map[string][]podspec.Reference) (map[string][]string, error) {
	missing, absentOnHost := map[string][]string{}, map[podspec.Reference]bool{}
	for member, references := range required {
		view, _ := cluster.Find(views, member)
		for _, r := range references {
			if _, known := absentOnHost[r]; !known {
				var err error
				if absentOnHost[r], err = reader.IsAbsent(ctx, o.host, namespace, r); err != nil {
					return nil, fmt.Errorf("looking for %s in %s on the host: %w", r, namespace, err)
				}
			}
			if absentOnHost[r] && absentIn(ctx, view.Connection, namespace, r) {
				missing[member] = append(missing[member], r.String())
			}
		}
	}
	return missing, nil
}

// absentIn is false where the member does not say.
func absentIn(ctx context.Context, c *cluster.Connection, namespace string, r podspec.Reference) bool {
	ctx, cancel := context.WithTimeout(ctx, lookUpTimeout)
	defer cancel()
	client, err := metadata.NewForConfigAndClient(c.Config, c.HTTP)
	if err == nil {
		resource, _ := meta.UnsafeGuessKindToResource(r.WithVersion("v1"))
		_, err = client.Resource(resource).Namespace(namespace).Get(ctx, r.Name, metav1.GetOptions{})
	}
	return apierrors.IsNotFound(err)
}
