package dashboard

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/kube-openapi/pkg/spec3"
	"k8s.io/kube-openapi/pkg/validation/spec"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
)

var document = sync.OnceValue(func() *spec3.OpenAPI {
	data, err := openAPI()
	utilruntime.Must(err)
	var document spec3.OpenAPI
	utilruntime.Must(json.Unmarshal(data, &document))
	return &document
})

// operations returns the document's by "METHOD PATH".
func operations() map[string]*spec3.Operation {
	found := map[string]*spec3.Operation{}
	for path, item := range document().Paths.Paths {
		for method, operation := range map[string]*spec3.Operation{
			"GET": item.Get, "POST": item.Post, "PUT": item.Put, "PATCH": item.Patch, "DELETE": item.Delete,
		} {
			if operation != nil {
				found[method+" "+document().Servers[0].URL+path] = operation
			}
		}
	}
	return found
}

func TestOpenAPIHasEachRouteAndParameter(t *testing.T) {
	served, described := map[string][]string{}, map[string][]string{}
	for _, route := range new(Server).routes() {
		var parameters []string
		for _, name := range route.query {
			parameters = append(parameters, "query "+name)
		}
		for _, match := range regexp.MustCompile(`\{(\w+)\}`).FindAllStringSubmatch(route.path, -1) {
			parameters = append(parameters, "path "+match[1])
		}
		served[route.method+" "+apiPrefix+route.path] = slices.Sorted(slices.Values(parameters))
	}
	for line, operation := range operations() {
		var parameters []string
		for _, parameter := range operation.Parameters {
			parameters = append(parameters, parameter.In+" "+parameter.Name)
		}
		described[line] = slices.Sorted(slices.Values(parameters))
	}
	if diff := cmp.Diff(served, described); diff != "" {
		t.Errorf("-served +described:\n%s", diff)
	}
}

func TestOpenAPIReferencesResolve(t *testing.T) {
	data, _ := openAPI()
	references := regexp.MustCompile(`"\$ref":"#/components/(\w+)/(\w+)"`).FindAllStringSubmatch(string(data), -1)
	if len(references) != strings.Count(string(data), `"$ref"`) {
		t.Error("a reference is not to a component")
	}
	components := document().Components
	for _, match := range references {
		if known := map[string]bool{
			"schemas": components.Schemas[match[2]] != nil, "responses": components.Responses[match[2]] != nil,
		}; !known[match[1]] {
			t.Errorf("%s leads nowhere", match[0])
		}
	}
}

// checkResponse holds a response against the document. One to a route that does not exist must be a problem.
func checkResponse(response *http.Response, body []byte) error {
	described := document().Components.Responses["Problem"]
	if response.StatusCode < 400 {
		mux := http.NewServeMux()
		for line := range operations() {
			mux.Handle(line, http.NotFoundHandler())
		}
		_, line := mux.Handler(response.Request)
		described = operations()[line].Responses.StatusCodeResponses[response.StatusCode]
		if described == nil {
			return fmt.Errorf("%s has no response %d", line, response.StatusCode)
		}
	} else if status := strconv.Itoa(response.StatusCode); !strings.Contains(described.Description, status) ||
		!strings.Contains(string(body), `"status":`+status) {
		return fmt.Errorf("the status %s is not described, or not the problem's", status)
	}
	content := described.Content[response.Header.Get("Content-Type")]
	if content == nil {
		return fmt.Errorf("the type %q is not described", response.Header.Get("Content-Type"))
	}
	var value any
	if err := json.Unmarshal(body, &value); err != nil {
		return err
	}
	return validate.AgainstSchema(strict(*content.Schema), value, strfmt.Default)
}

// strict follows references, and allows no field that a schema of openapi.yaml leaves out.
func strict(schema spec.Schema) *spec.Schema {
	if name, found := strings.CutPrefix(schema.Ref.String(), "#/components/schemas/"); found {
		schema = *document().Components.Schemas[name]
		if slices.ContainsFunc(allKinds, func(k kind) bool { return k.name == name }) {
			return &schema
		}
	}
	properties := map[string]spec.Schema{}
	for name, property := range schema.Properties {
		properties[name] = *strict(property)
	}
	schema.Properties = properties
	if len(properties) > 0 && schema.AdditionalProperties == nil {
		schema.AdditionalProperties = &spec.SchemaOrBool{Allows: false}
	}
	if schema.Items != nil {
		schema.Items = &spec.SchemaOrArray{Schema: strict(*schema.Items.Schema)}
	}
	schema.AnyOf = slices.Clone(schema.AnyOf)
	for i, choice := range schema.AnyOf {
		schema.AnyOf[i] = *strict(choice)
	}
	return &schema
}
