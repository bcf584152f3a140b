// Package install puts Shoal on a host, and takes it off.
package install

import (
	"fmt"
	"io/fs"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"shoal.dev/shoal/config"
	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/render/jsontree"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/manifest"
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
		return readManifests(crdFiles, namespaceFile, rbacFiles)
	}
	objects, err := readManifests(crdFiles, namespaceFile, rbacFiles, controllerFiles)
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		if object.GetKind() == kinds.Deployment {
			for _, container := range jsontree.List(object.Object, "spec", "template", "spec", "containers") {
				jsontree.Map(container)["image"] = image
			}
		}
	}
	return objects, nil
}

func readManifests(patterns ...string) ([]*unstructured.Unstructured, error) {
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
	docs, err := manifest.Parse(name, content)
	if err != nil {
		return nil, err
	}
	objects := make([]*unstructured.Unstructured, len(docs))
	for i, doc := range docs {
		objects[i] = &doc.Unstructured
	}
	return objects, nil
}

// Schema returns the schema in the built-in CRD of one of Shoal's kinds.
func Schema(kind string) (*apiextensionsv1.JSONSchemaProps, error) {
	content, err := config.Manifests.ReadFile(fmt.Sprintf("crd/%s_%ss.yaml", v1.GroupVersion.Group, strings.ToLower(kind)))
	if err != nil {
		return nil, err
	}
	var crd apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(content, &crd); err != nil {
		return nil, err
	}
	return crd.Spec.Versions[0].Schema.OpenAPIV3Schema, nil
}
