package adopt

import (
	"fmt"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"shoal.dev/shoal/internal/render/jsontree"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const maxValueLength = 70

// describeDifference shows the values, so it is not for a Secret.
func describeDifference(d jsontree.Difference) string {
	return fmt.Sprintf("%s: %s -> %s", d.Path, abbreviate(d.From), abbreviate(d.To))
}

func abbreviate(value any) string {
	if value == nil {
		return "(none)"
	}
	text := []rune(string(encode(value)))
	if len(text) > maxValueLength {
		// The end is kept, because images and paths usually differ there.
		return string(text[:maxValueLength/2]) + "…" + string(text[len(text)-maxValueLength/2:])
	}
	return string(text)
}

func patchOperation(d jsontree.Difference) v1.PatchOperation {
	if d.To == nil {
		return v1.PatchOperation{Op: jsontree.Remove, Path: d.Pointer}
	}
	operation := v1.PatchOperation{Op: jsontree.Replace, Path: d.Pointer, Value: &apiextensionsv1.JSON{Raw: encode(d.To)}}
	if d.From == nil {
		operation.Op = jsontree.Add
	}
	return operation
}
