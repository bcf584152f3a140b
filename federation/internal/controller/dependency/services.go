package dependency

import (
	"slices"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"shoal.dev/shoal/internal/podspec"
)

type label struct{ namespace, key, value string }

// serviceIndex finds the Services that select given labels. Each is indexed by one label of its selector.
type serviceIndex struct {
	services map[types.NamespacedName]indexedService
	byLabel  map[label]sets.Set[string]
}

type indexedService struct {
	selector  podspec.ServiceSelector
	indexedBy label
}

func newServiceIndex() serviceIndex {
	return serviceIndex{services: map[types.NamespacedName]indexedService{}, byLabel: map[label]sets.Set[string]{}}
}

// set replaces a Service's selector, and returns the one before. An empty one removes the Service.
func (x serviceIndex) set(service types.NamespacedName, s podspec.ServiceSelector) (old podspec.ServiceSelector) {
	if before, known := x.services[service]; known {
		old = before.selector
		delete(x.services, service)
		if x.byLabel[before.indexedBy].Delete(service.Name).Len() == 0 {
			delete(x.byLabel, before.indexedBy)
		}
	}
	if len(s) == 0 {
		return old
	}
	// The rarest label keeps look-ups short where all the Services of a namespace share another.
	var labels []label
	for key, value := range s {
		labels = append(labels, label{service.Namespace, key, value})
	}
	indexedBy := slices.MinFunc(labels, func(a, b label) int { return len(x.byLabel[a]) - len(x.byLabel[b]) })
	if x.byLabel[indexedBy] == nil {
		x.byLabel[indexedBy] = sets.New[string]()
	}
	x.byLabel[indexedBy].Insert(service.Name)
	x.services[service] = indexedService{s, indexedBy}
	return old
}

func (x serviceIndex) selecting(namespace string, labels map[string]string) (names []string) {
	for key, value := range labels {
		for name := range x.byLabel[label{namespace, key, value}] {
			if x.services[types.NamespacedName{Namespace: namespace, Name: name}].selector.Selects(labels) {
				names = append(names, name)
			}
		}
	}
	return names
}
