package dependency

import (
	"slices"

	"shoal.dev/shoal/internal/podspec"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

type selector podspec.ServiceSelector

func selectorOf(labels map[string]string) selector {
	return selector(podspec.NewServiceSelector(labels))
}

func setLabels(name string, template map[string]string) map[string]string {
	return podspec.StatefulSetLabels(name, template)
}

func (s selector) selects(labels map[string]string) bool {
	return podspec.ServiceSelector(s).Selects(labels)
}

type label struct{ namespace, key, value string }

// serviceIndex finds the Services that select given labels. Each is filed under one label of its selector.
type serviceIndex struct {
	services map[types.NamespacedName]indexedService
	filed    map[label]sets.Set[string]
}

type indexedService struct {
	selector selector
	under    label
}

func newServiceIndex() serviceIndex {
	return serviceIndex{services: map[types.NamespacedName]indexedService{}, filed: map[label]sets.Set[string]{}}
}

// set replaces a Service's selector, and returns the one before. An empty one removes the Service.
func (x serviceIndex) set(service types.NamespacedName, s selector) (old selector) {
	if before, known := x.services[service]; known {
		old = before.selector
		delete(x.services, service)
		if x.filed[before.under].Delete(service.Name).Len() == 0 {
			delete(x.filed, before.under)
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
	under := slices.MinFunc(labels, func(a, b label) int { return len(x.filed[a]) - len(x.filed[b]) })
	if x.filed[under] == nil {
		x.filed[under] = sets.New[string]()
	}
	x.filed[under].Insert(service.Name)
	x.services[service] = indexedService{s, under}
	return old
}

func (x serviceIndex) selecting(namespace string, labels map[string]string) (names []string) {
	for key, value := range labels {
		for name := range x.filed[label{namespace, key, value}] {
			if x.services[types.NamespacedName{Namespace: namespace, Name: name}].selector.selects(labels) {
				names = append(names, name)
			}
		}
	}
	return names
}
