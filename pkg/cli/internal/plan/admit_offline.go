package plan

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/defaulting"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/listtype"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"

	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/install"
	"shoal.dev/shoal/pkg/cli/internal/manifest"
)

// maxCauses is how many of one object's validation errors are listed.
const maxCauses = 10

// validator holds a CRD's compiled schema.
type validator struct {
	structure *schema.Structural
	values    validation.SchemaValidator
	rules     *cel.Validator
}

// validators has an entry for each kind that a plan reads. Each is compiled on first use, so that other commands start
// quickly.
var validators = func() map[string]func() (*validator, error) {
	all := map[string]func() (*validator, error){}
	add := func(kind string) {
		all[kind] = sync.OnceValues(func() (*validator, error) { return newValidator(kind) })
	}
	add(v1.KindMemberCluster)
	add(v1.KindFleetApplication)
	for _, kind := range kinds.All {
		add(kind.Name)
	}
	return all
}()

func newValidator(kind string) (*validator, error) {
	versioned, err := install.Schema(kind)
	if err != nil {
		return nil, err
	}
	var props apiextensions.JSONSchemaProps
	err = apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(versioned, &props, nil)
	if err != nil {
		return nil, err
	}
	var d validator
	if d.structure, err = schema.NewStructural(&props); err != nil {
		return nil, err
	}
	d.values, _, err = validation.NewSchemaValidator(&props)
	d.rules = cel.NewValidator(d.structure, true, celconfig.PerCallLimit)
	return &d, err
}

// AdmitOffline defaults and validates a new object against the built-in CRDs, with the API server's own code.
func AdmitOffline(doc *manifest.Document) (*manifest.Document, error) {
	d, err := validators[doc.GetKind()]()
	if err != nil {
		return nil, fmt.Errorf("reading the built-in CRD of %s: %w", doc.GetKind(), err)
	}
	admitted := &manifest.Document{Unstructured: *doc.DeepCopy(), Source: doc.Source}
	defaulting.PruneNonNullableNullsWithoutDefaults(admitted.Object, d.structure)
	defaulting.Default(admitted.Object, d.structure)

	errs := slices.Concat(
		metavalidation.ValidateObjectMetaAccessor(admitted, doc.GetKind() != v1.KindMemberCluster,
			metavalidation.NameIsDNSSubdomain, field.NewPath("metadata")),
		validation.ValidateCustomResource(nil, admitted.Object, d.values),
		listtype.ValidateListSetsAndMaps(nil, d.structure, admitted.Object))
	// CEL rules assume that the object matches the schema, so they run only if it does.
	if len(errs) == 0 {
		errs, _ = d.rules.Validate(context.Background(), nil, d.structure, admitted.Object, nil, celconfig.RuntimeCELCostBudget)
	}
	causes := make([]string, len(errs))
	for i, fieldErr := range errs {
		causes[i] = fieldErr.Error()
	}
	return admitted, invalidError(doc, causes)
}

// invalidError returns an error with one line for each cause, or nil if there is none.
func invalidError(doc *manifest.Document, causes []string) error {
	slices.Sort(causes)
	if len(causes) > maxCauses {
		causes = append(causes[:maxCauses], fmt.Sprintf("and %d more problems", len(causes)-maxCauses))
	}
	errs := make([]error, len(causes))
	for i, cause := range causes {
		errs[i] = doc.Errorf("%s", cause)
	}
	return errors.Join(errs...)
}
