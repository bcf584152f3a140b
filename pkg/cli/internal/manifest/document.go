// Package manifest reads the Kubernetes manifests that users give to a command with -f.
package manifest

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"shoal.dev/shoal/internal/render/jsontree"
)

var kindName = regexp.MustCompile(`^[A-Za-z][-A-Za-z0-9]*$`)

// Source says where an object was read.
type Source struct {
	File string
	// Document counts the file's documents from 1, without the empty ones.
	Document int
	// Item is the object's place in a list, such as items[2].
	Item string
}

func (s Source) String() string {
	if s.Document == 0 {
		return s.File
	}
	text := fmt.Sprintf("%s: document %d", s.File, s.Document)
	if s.Item != "" {
		text += ", " + s.Item
	}
	return text
}

// Document is one object. It has an apiVersion and a kind, and is never a list.
type Document struct {
	unstructured.Unstructured
	Source Source
}

// Title names the object for a message, as in "Deployment shop/web".
func (d *Document) Title() string {
	if namespace := d.GetNamespace(); namespace != "" {
		return d.GetKind() + " " + namespace + "/" + d.GetName()
	}
	return strings.TrimSpace(d.GetKind() + " " + d.GetName())
}

// Errorf returns an error that starts with the object's source and title.
func (d *Document) Errorf(format string, args ...any) error {
	return fmt.Errorf("%s: %s: %w", d.Source, d.Title(), fmt.Errorf(format, args...))
}

// appendObjects appends the object that value is, or those that it lists.
func appendObjects(docs []*Document, value any, source Source) ([]*Document, error) {
	switch value := value.(type) {
	case nil:
		return docs, nil
	case []any:
		return appendItems(docs, value, source, "")
	case map[string]any:
		doc := &Document{Unstructured: unstructured.Unstructured{Object: value}, Source: source}
		items, hasItems := value["items"]
		if kind := doc.GetKind(); kind == "List" || hasItems && strings.HasSuffix(kind, "List") {
			return appendList(docs, doc, items)
		}
		if len(value) == 0 {
			return docs, nil
		}
		if err := checkIdentity(value); err != nil {
			return nil, fmt.Errorf("%s: %w", source, err)
		}
		if path := findPlaceholder(doc); path != "" {
			return nil, doc.Errorf("%s: %w", path, errTemplate)
		}
		return append(docs, doc), nil
	default:
		return nil, fmt.Errorf("%s: this is text, not an object with an apiVersion and a kind; remove it or make it a # comment", source)
	}
}

func appendList(docs []*Document, list *Document, listed any) ([]*Document, error) {
	for key := range list.Object {
		if key != "apiVersion" && key != "kind" && key != "metadata" && key != "items" {
			return nil, list.Errorf("%s: unknown field; a list keeps its objects in items", key)
		}
	}
	items, ok := listed.([]any)
	if !ok && listed != nil {
		return nil, list.Errorf("items: must be a list, but is %s", jsontree.Describe(listed))
	}
	// An API server leaves the type out of a typed list's items.
	if kind := strings.TrimSuffix(list.GetKind(), "List"); kind != "" {
		for _, item := range items {
			if object, ok := item.(map[string]any); ok && object["kind"] == nil && object["apiVersion"] == nil {
				object["apiVersion"], object["kind"] = list.GetAPIVersion(), kind
			}
		}
	}
	return appendItems(docs, items, list.Source, "items")
}

func appendItems(docs []*Document, items []any, list Source, field string) ([]*Document, error) {
	for i, item := range items {
		source := list
		source.Item = fmt.Sprintf("%s[%d]", jsontree.Join(list.Item, field), i)
		var err error
		if docs, err = appendObjects(docs, item, source); err != nil {
			return nil, err
		}
	}
	return docs, nil
}

// checkIdentity checks the fields that Unstructured's getters would read as empty if they had the wrong type.
func checkIdentity(object map[string]any) error {
	for _, key := range []string{"kind", "apiVersion"} {
		if object[key] == nil || object[key] == "" {
			return fmt.Errorf("%s is missing; each document must be a Kubernetes object", key)
		}
		if _, ok := object[key].(string); !ok {
			return fmt.Errorf("%s: %s", key, mismatch("a string", object[key]))
		}
	}
	if kind, _ := object["kind"].(string); !kindName.MatchString(kind) {
		return fmt.Errorf("kind: %.63q is not a kind, which has only the letters A to Z and digits", kind)
	}
	version, _ := object["apiVersion"].(string)
	if _, err := schema.ParseGroupVersion(version); err != nil {
		return errors.New("apiVersion: must be VERSION or GROUP/VERSION, such as apps/v1")
	}
	metadata, ok := object["metadata"].(map[string]any)
	if !ok && object["metadata"] != nil {
		return fmt.Errorf("metadata: %s", mismatch("an object", object["metadata"]))
	}
	for _, key := range []string{"name", "namespace"} {
		if _, ok := metadata[key].(string); !ok && metadata[key] != nil {
			return fmt.Errorf("metadata.%s: %s", key, mismatch("a string", metadata[key]))
		}
	}
	return nil
}
