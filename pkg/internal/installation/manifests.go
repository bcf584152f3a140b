// Package installation puts Shoal on a host, and takes it off.
package installation

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"

	"shoal.dev/shoal/config"
)

const (
	crdFiles        = "crd/*.yaml"
	namespaceFile   = "namespace.yaml"
	rbacFiles       = "rbac/*.yaml"
	controllerFiles = "controller/*.yaml"
)

// Manifests returns what an installation consists of, in the order to apply it. Without an image it has no controller.
func Manifests(image string) ([]*unstructured.Unstructured, error) {
	if image == "" {
		return read(crdFiles, namespaceFile, rbacFiles)
	}
	objects, err := read(crdFiles, namespaceFile, rbacFiles, controllerFiles)
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		if object.GetKind() == "Deployment" {
			if err := setImage(object, image); err != nil {
				return nil, err
			}
		}
	}
	return objects, nil
}

func setImage(deployment *unstructured.Unstructured, image string) error {
	path := []string{"spec", "template", "spec", "containers"}
	containers, _, err := unstructured.NestedSlice(deployment.Object, path...)
	if err != nil {
		return err
	}
	for _, container := range containers {
		if fields, ok := container.(map[string]any); ok {
			fields["image"] = image
		}
	}
	return unstructured.SetNestedSlice(deployment.Object, containers, path...)
}

func read(patterns ...string) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	for _, pattern := range patterns {
		files, err := fs.Glob(config.Manifests, pattern)
		if err != nil {
			return nil, err
		}
		for _, file := range files {
			found, err := readFile(file)
			if err != nil {
				return nil, fmt.Errorf("reading the built-in %s: %w", file, err)
			}
			objects = append(objects, found...)
		}
	}
	return objects, nil
}

func readFile(name string) ([]*unstructured.Unstructured, error) {
	content, err := config.Manifests.ReadFile(name)
	if err != nil {
		return nil, err
	}
	var objects []*unstructured.Unstructured
	for decoder := yaml.NewYAMLToJSONDecoder(bytes.NewReader(content)); ; {
		var object *unstructured.Unstructured
		switch err := decoder.Decode(&object); {
		case errors.Is(err, io.EOF):
			return objects, nil
		case err != nil:
			return nil, err
		case object != nil:
			objects = append(objects, object)
		}
	}
}
