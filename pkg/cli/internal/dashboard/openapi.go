package dashboard

import (
	"context"
	_ "embed"
	"encoding/json"
	"net/http"
	"sync"

	"sigs.k8s.io/yaml"

	"shoal.dev/shoal/internal/render/jsontree"
	"shoal.dev/shoal/pkg/cli/internal/install"
)

//go:embed openapi.yaml
var openAPIYAML []byte

// openAPI is openapi.yaml with each kind's schema taken from its CRD, so that the two cannot differ.
var openAPI = sync.OnceValues(func() (json.RawMessage, error) {
	var document map[string]any
	if err := yaml.UnmarshalStrict(openAPIYAML, &document); err != nil {
		return nil, err
	}
	schemas := jsontree.Map(document, "components", "schemas")
	for _, kind := range allKinds {
		schema, err := install.Schema(kind.name)
		if err != nil {
			return nil, err
		}
		schemas[kind.name] = schema
	}
	return json.Marshal(document)
})

func getOpenAPI(context.Context, *http.Request) (json.RawMessage, error) { return openAPI() }
