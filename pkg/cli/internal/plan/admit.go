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

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/install"
	"shoal.dev/shoal/pkg/cli/internal/manifest"
)

// mostRefusals is how many of one object's faults an error lists.
const mostRefusals = 10

// definition is a CRD's schema, ready to judge objects.
type definition struct {
	structure *schema.Structural
	values    validation.SchemaValidator
	rules     *cel.Validator
}

// definitions are compiled when first needed, so no other command pays for them.
var definitions = func() map[string]func() (*definition, error) {
	all := map[string]func() (*definition, error){}
	for _, kind := range plannedKinds {
		all[kind] = sync.OnceValues(func() (*definition, error) { return define(kind) })
	}
	return all
}()

func define(kind string) (*definition, error) {
	versioned, err := install.Schema(kind)
	if err != nil {
		return nil, err
	}
	var props apiextensions.JSONSchemaProps
	err = apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(versioned, &props, nil)
	if err != nil {
		return nil, err
	}
	var d definition
	if d.structure, err = schema.NewStructural(&props); err != nil {
		return nil, err
	}
	d.values, _, err = validation.NewSchemaValidator(&props)
	d.rules = cel.NewValidator(d.structure, true, celconfig.PerCallLimit)
	return &d, err
}

// AdmitOffline judges a new object by the built-in CRDs, with the API server's own code.
func AdmitOffline(doc *manifest.Document) (*manifest.Document, error) {
	d, err := definitions[doc.GetKind()]()
	if err != nil {
		return nil, fmt.Errorf("reading the built-in CRD of %s: %w", doc.GetKind(), err)
	}
	admitted := &manifest.Document{Unstructured: *doc.DeepCopy(), Source: doc.Source}
	defaulting.PruneNonNullableNullsWithoutDefaults(admitted.Object, d.structure)
	defaulting.Default(admitted.Object, d.structure)

	faults := slices.Concat(
		metavalidation.ValidateObjectMetaAccessor(admitted, doc.GetKind() != v1.KindMemberCluster,
			metavalidation.NameIsDNSSubdomain, field.NewPath("metadata")),
		validation.ValidateCustomResource(nil, admitted.Object, d.values),
		listtype.ValidateListSetsAndMaps(nil, d.structure, admitted.Object))
	// The rules take the shape and the limits for granted.
	if len(faults) == 0 {
		faults, _ = d.rules.Validate(context.Background(), nil, d.structure, admitted.Object, nil, celconfig.RuntimeCELCostBudget)
	}
	causes := make([]string, len(faults))
	for i, fault := range faults {
		causes[i] = fault.Error()
	}
	return admitted, refusal(doc, causes)
}

// refusal has a line for each cause. It is nil for none.
func refusal(doc *manifest.Document, causes []string) error {
	slices.Sort(causes)
	if len(causes) > mostRefusals {
		causes = append(causes[:mostRefusals], fmt.Sprintf("and %d more problems", len(causes)-mostRefusals))
	}
	errs := make([]error, len(causes))
	for i, cause := range causes {
		errs[i] = doc.Errorf("%s", cause)
	}
	return errors.Join(errs...)
}
