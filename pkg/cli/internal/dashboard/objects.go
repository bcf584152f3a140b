package dashboard

import (
	"cmp"
	"context"
	"net/http"
	"path"
	"slices"
	"strconv"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// objectList is the response of a list route. The routes in this file send each request to the host, so a response is
// never stale and the host checks the caller's permissions.

type objectList struct {
	Items []client.Object `json:"items"`
	// Forbidden names what is missing from Items because the caller may not list it.
	Forbidden []string `json:"forbidden,omitempty"`
}

func (s *Server) listMembers(ctx context.Context, r *http.Request) (*objectList, error) {
	return s.list(ctx, r, memberKind)
}

func (s *Server) listApplications(ctx context.Context, r *http.Request) (*objectList, error) {
	return s.list(ctx, r, applicationKind)
}

func (s *Server) listMigrations(ctx context.Context, r *http.Request) (*objectList, error) {
	return s.list(ctx, r, migrationKind)
}

func (s *Server) listWorkloads(ctx context.Context, r *http.Request) (*objectList, error) {
	name := r.URL.Query().Get("kind")
	if name == "" {
		return s.list(ctx, r, workloadKinds...)
	}
	kind, err := workloadKindNamed(name)
	if err != nil {
		return nil, err
	}
	return s.list(ctx, r, kind)
}

func (s *Server) list(ctx context.Context, r *http.Request, kinds ...kind) (*objectList, error) {
	selector, err := labels.Parse(r.URL.Query().Get("labelSelector"))
	if err != nil {
		return nil, problemf(http.StatusBadRequest, "labelSelector: %v", err)
	}
	namespaces := s.scope.of(kinds[0])
	if namespace := r.URL.Query().Get("namespace"); namespace != "" {
		if err := s.scope.checkNamespace(namespace); err != nil {
			return nil, err
		}
		namespaces = []string{namespace}
	}

	result := &objectList{Items: []client.Object{}}
	for _, kind := range kinds {
		for _, namespace := range namespaces {
			list := kind.newList()
			err := s.host.List(ctx, list, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: selector})
			if apierrors.IsForbidden(err) {
				result.Forbidden = append(result.Forbidden, kind.in(namespace))
				if len(result.Forbidden) < len(kinds)*len(namespaces) {
					continue
				}
			}
			if err == nil {
				err = meta.EachListItem(list, func(item runtime.Object) error {
					result.Items = append(result.Items, forOutput(kind, item.(client.Object)))
					return nil
				})
			}
			if err != nil {
				return nil, err
			}
		}
	}
	slices.SortStableFunc(result.Items, func(a, b client.Object) int {
		return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
	})
	return result, nil
}

func (s *Server) getMember(ctx context.Context, r *http.Request) (client.Object, error) {
	return s.get(ctx, r, memberKind)
}

func (s *Server) getApplication(ctx context.Context, r *http.Request) (client.Object, error) {
	return s.get(ctx, r, applicationKind)
}

func (s *Server) getMigration(ctx context.Context, r *http.Request) (client.Object, error) {
	return s.get(ctx, r, migrationKind)
}

func (s *Server) getWorkload(ctx context.Context, r *http.Request) (client.Object, error) {
	kind, err := workloadKindNamed(r.PathValue("kind"))
	if err != nil {
		return nil, err
	}
	return s.get(ctx, r, kind)
}

func (s *Server) get(ctx context.Context, r *http.Request, kind kind) (client.Object, error) {
	key := client.ObjectKey{Namespace: r.PathValue("namespace"), Name: r.PathValue("name")}
	if key.Namespace != "" {
		if err := s.scope.checkNamespace(key.Namespace); err != nil {
			return nil, err
		}
	}
	if len(validation.IsDNS1123Subdomain(key.Name)) > 0 {
		return nil, problemf(http.StatusBadRequest, "%q is not a %s's name", key.Name, kind.name)
	}
	object := kind.newObject()
	if err := s.host.Get(ctx, key, object); err != nil {
		return nil, err
	}
	return forOutput(kind, object), nil
}

func (s *Server) createMigration(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	dryRun, err := strconv.ParseBool(query.Get("dryRun"))
	if err != nil && query.Has("dryRun") {
		return problemf(http.StatusBadRequest, "dryRun must be true or false")
	}
	var migration v1.Migration
	if err := decodeBody(r, &migration); err != nil {
		return err
	}
	version := v1.GroupVersion.String()
	switch {
	case cmp.Or(migration.APIVersion, version) != version || cmp.Or(migration.Kind, v1.KindMigration) != v1.KindMigration:
		return problemf(http.StatusBadRequest, "the body must be a Migration of %s", version)
	case migration.Namespace == "":
		return problemf(http.StatusBadRequest, "metadata.namespace is missing; give that of the pod or workload")
	case migration.ResourceVersion != "":
		return problemf(http.StatusBadRequest, "a new Migration has no metadata.resourceVersion; remove it")
	}
	if err := s.scope.checkNamespace(migration.Namespace); err != nil {
		return err
	}
	if migration.Name == "" && migration.GenerateName == "" {
		migration.GenerateName = "move-"
	}

	ctx, cancel := context.WithTimeout(r.Context(), hostTimeout)
	defer cancel()
	host := s.host
	if dryRun {
		host = client.NewDryRunClient(host)
	}
	if err := host.Create(ctx, &migration, client.FieldOwner("shoal-dashboard")); err != nil {
		return err
	}
	status := http.StatusOK
	if !dryRun {
		status = http.StatusCreated
		w.Header().Set("Location", path.Join(apiPrefix, "migrations", migration.Namespace, migration.Name))
	}
	send(w, status, "application/json", forOutput(migrationKind, &migration))
	return nil
}

// forOutput makes an object look as `kubectl get -o json` prints it.
func forOutput(kind kind, object client.Object) client.Object {
	object.GetObjectKind().SetGroupVersionKind(v1.GroupVersion.WithKind(kind.name))
	object.SetManagedFields(nil)
	return object
}
