package dashboard

import (
	"context"
	_ "embed"
	"encoding/json"
	"net/http"
	"sync"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"shoal.dev/shoal/config"
)

//go:embed openapi.yaml
var openAPIYAML []byte

// openAPI is openapi.yaml with the schemas of the five kinds taken from their CRDs, so that they cannot differ.
var openAPI = sync.OnceValues(func() (json.RawMessage, error) {
	var document map[string]any
	if err := yaml.UnmarshalStrict(openAPIYAML, &document); err != nil {
		return nil, err
	}
	found, _, err := unstructured.NestedFieldNoCopy(document, "components", "schemas")
	if err != nil {
		return nil, err
	}
	schemas := found.(map[string]any)
	for _, kind := range allKinds {
		data, err := config.Manifests.ReadFile("crd/shoal.dev_" + kind.resource() + ".yaml")
		if err != nil {
			return nil, err
		}
		var crd apiextensionsv1.CustomResourceDefinition
		if err := yaml.Unmarshal(data, &crd); err != nil {
			return nil, err
		}
		schemas[kind.name] = crd.Spec.Versions[0].Schema.OpenAPIV3Schema
	}
	return json.Marshal(document)
})

func getOpenAPI(context.Context, *http.Request) (json.RawMessage, error) { return openAPI() }
