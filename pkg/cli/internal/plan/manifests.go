package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/manifest"
	"shoal.dev/shoal/pkg/cli/internal/status"
)

// Manifests holds the members, workloads and applications in the user's files.
type Manifests struct {
	Members      []v1.MemberCluster
	Workloads    []v1.Workload
	Applications []v1.FleetApplication
	// Notes say what was left out.
	Notes []string
}

// Admit returns what an API server would store for a document, or its refusal. The document has passed a strict
// decoding, and has its namespace.
type Admit func(*manifest.Document) (*manifest.Document, error)

// Load picks the members and workloads from the documents. Those that name no namespace get the given one.
func Load(docs []*manifest.Document, namespace string, admit Admit) (*Manifests, error) {
	scheme := runtime.NewScheme()
	utilruntime.Must(v1.AddToScheme(scheme))
	var (
		m       Manifests
		errs    []error
		sources = map[string]manifest.Source{}
		ignored = map[string]bool{}
	)
	for _, doc := range docs {
		kind := doc.GroupVersionKind()
		_, notNative := kinds.ForNative(kind.Kind)
		_, planned := validators[kind.Kind]
		switch ours := kind.Group == v1.GroupVersion.Group || planned; {
		case kind.Group == appsv1.GroupName && notNative == nil:
			m.Notes = append(m.Notes, doc.Errorf("not planned; convert it with 'shoal import'").Error())
			continue
		case !ours, kind.Kind == v1.KindMigration:
			ignored[kind.Kind] = true
			continue
		case kind.GroupVersion() != v1.GroupVersion:
			errs = append(errs, doc.Errorf("apiVersion: must be %s, but is %s", v1.GroupVersion, doc.GetAPIVersion()))
			continue
		}
		object, err := load(doc, scheme, namespace, admit)
		if err != nil {
			errs = append(errs, err)
			continue
		}
		if first, repeated := sources[doc.Title()]; repeated {
			errs = append(errs, doc.Errorf("is given twice; the first is at %s", first))
		}
		sources[doc.Title()] = doc.Source
		switch object := object.(type) {
		case *v1.MemberCluster:
			m.Members = append(m.Members, *object)
		case *v1.FleetApplication:
			m.Applications = append(m.Applications, *object)
		case v1.Workload:
			m.Workloads = append(m.Workloads, object)
		}
	}
	if len(ignored) > 0 && len(m.Workloads) == 0 {
		m.Notes = append(m.Notes, fmt.Sprintf("other kinds are not planned: %s", util.JoinList(slices.Sorted(maps.Keys(ignored)), 10)))
	}
	status.Sort(m.Workloads)
	return &m, errors.Join(errs...)
}

func load(doc *manifest.Document, scheme *runtime.Scheme, namespace string, admit Admit) (runtime.Object, error) {
	if _, err := doc.DecodeWith(scheme); err != nil {
		return nil, err
	}
	if doc.GetKind() == v1.KindMemberCluster {
		doc.SetNamespace("")
	} else if doc.GetNamespace() == "" {
		doc.SetNamespace(namespace)
	}
	delete(doc.Object, "status")
	admitted, err := admit(doc)
	if err != nil {
		return nil, err
	}
	object, err := scheme.New(doc.GroupVersionKind())
	if err != nil {
		return nil, err
	}
	return object, runtime.DefaultUnstructuredConverter.FromUnstructured(admitted.Object, object)
}
