package render

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"shoal.dev/shoal/internal/render/jsontree"
)

// untrackedManager owns all that an object had before its fields were tracked.
const untrackedManager = "before-first-apply"

// authorship says who set the fields of an object. What admission or an allocator filled in is in neither set.
type authorship struct {
	// written is what users and their tools set, and filled what the cluster's controllers set.
	written, filled fieldSet
}

// authorshipOf returns false if the managed fields do not tell: there are none, no user has any, or they are for another
// API version, whose fields may have other names.
func authorshipOf(object *unstructured.Unstructured) (a authorship, known bool) {
	entries := object.GetManagedFields()
	for _, entry := range entries {
		if entry.Subresource != "" || entry.FieldsV1 == nil {
			continue
		}
		switch fields := parseFields(entry.FieldsV1.GetRawBytes()); {
		case isController(entry, fields, entries):
			a.filled = addAll(a.filled, fields)
		case entry.Manager == untrackedManager, entry.APIVersion != object.GetAPIVersion():
			return a, false
		default:
			a.written = addAll(a.written, fields)
		}
	}
	// An applied Secret has its keys under stringData, which the server moves to data.
	if keys := jsontree.Map(a.written, "f:stringData"); keys != nil {
		addAll(a.written, fieldSet{"f:data": keys})
	}
	return a, a.written != nil
}

// isController tells a controller of the cluster by its name, or by its writing the status and nothing but metadata
// besides. Any other manager counts as a user, so an operator that makes a Secret is that Secret's author.
func isController(entry metav1.ManagedFieldsEntry, fields fieldSet, all []metav1.ManagedFieldsEntry) bool {
	name := entry.Manager
	if name == "kube-controller-manager" || strings.HasSuffix(name, "cloud-controller-manager") || strings.HasPrefix(name, "openshift.io/") {
		return true
	}
	return len(fields) == 1 && fields["f:metadata"] != nil && !strings.HasPrefix(name, "kubectl") &&
		slices.ContainsFunc(all, func(other metav1.ManagedFieldsEntry) bool {
			return other.Manager == name && other.Subresource == "status"
		})
}

func (a authorship) child(element string) authorship {
	return authorship{jsontree.Map(a.written, element), jsontree.Map(a.filled, element)}
}

// keepWritten returns the part of a value that users wrote. It shares memory with the value.
func (a authorship) keepWritten(value any) any {
	if len(a.written) == 0 && len(a.filled) == 0 {
		return value
	}
	switch value := value.(type) {
	case map[string]any:
		kept := map[string]any{}
		for name, field := range value {
			if child := a.child("f:" + name); child.written != nil {
				kept[name] = child.keepWritten(field)
			}
		}
		return kept
	case []any:
		kept := []any{}
		for _, item := range value {
			if element, key := itemIn(a.written, item); key != nil {
				fields := jsontree.Map(a.child(element).keepWritten(item))
				maps.Copy(fields, key)
				kept = append(kept, fields)
			} else if element != "" {
				kept = append(kept, item)
			}
		}
		return kept
	}
	return value
}
