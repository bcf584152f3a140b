package render

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sort"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"
	strictjson "sigs.k8s.io/json"

	"shoal.dev/shoal/internal/render/jsontree"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const (
	// maxObjectBytes is what an API server takes in one request.
	maxObjectBytes = 3 << 20
	// maxCopiedBytes stops copy operations that double an object again and again.
	maxCopiedBytes = 1 << 20
)

var errMalformed = errors.New("a list, a null or a directive in it is malformed")

// applyPatch applies a merge or a patch, which must not change the identity, the marks or an immutable field. It returns
// the result as JSON values. For a built-in kind it also returns the typed object.
func applyPatch(before Manifest, override v1.Override, target Target, b *budget) (Manifest, runtime.Object, error) {
	// In the member both maps exist, because they hold the marks. So a patch may add to them.
	jsontree.EnsureMap(before, "metadata", "labels")
	jsontree.EnsureMap(before, "metadata", "annotations")
	data, err := before.JSON()
	if err != nil {
		return nil, nil, err
	}
	_, cost := measure(data)
	if err := b.spend(cost); err != nil {
		return nil, nil, err
	}
	var typed runtime.Object
	if kind := before.Object().GroupVersionKind(); scheme.Scheme.Recognizes(kind) {
		if typed, err = scheme.Scheme.New(kind); err != nil {
			return nil, nil, err
		}
	}
	if override.Merge != nil {
		data, err = applyMerge(before, data, override.Merge.Raw, typed, b)
	} else {
		data, err = applyOperations(data, override.Patch, b)
	}
	if err != nil {
		return nil, nil, err
	}
	if len(data) > maxObjectBytes {
		return nil, nil, errors.New("the result is larger than an API server takes")
	}
	_, costAfter := measure(data)
	if err := b.spend(max(0, costAfter-cost)); err != nil {
		return nil, nil, err
	}

	var after map[string]any
	if utiljson.Unmarshal(data, &after) != nil {
		return nil, nil, errors.New("the result is not an object")
	}
	if err := checkImmutable(target, before, after); err != nil {
		return nil, nil, err
	}
	if typed != nil {
		if err := decodeStrictly(data, after, typed); err != nil {
			return nil, nil, fmt.Errorf("the result is not a valid %s: %w", before.Object().GetKind(), err)
		}
	}
	return after, typed, nil
}

// applyMerge takes the object both as values and as data.
func applyMerge(object Manifest, data, merge []byte, typed runtime.Object, b *budget) (result []byte, err error) {
	values, cost := measure(merge)
	if err := b.spend(cost); err != nil {
		return nil, err
	}
	apply := func() ([]byte, error) { return strategicpatch.StrategicMergePatch(data, merge, typed) }
	if typed != nil {
		var patch map[string]any
		_ = utiljson.Unmarshal(merge, &patch) // The library reports a merge that is not an object.
		cost = listMergeCost(object, patch)
	} else {
		apply = func() ([]byte, error) { return jsonpatch.MergePatch(data, merge) }
		objectValues, _ := measure(data)
		cost = values * (values + objectValues) / comparisonsPerUnit
	}
	if err := b.spend(cost); err != nil {
		return nil, err
	}
	if result, err = withoutPanic(apply); err != nil {
		return nil, fmt.Errorf("merge does not apply: %w", redactSecret(err, typed))
	}
	return result, nil
}

// withoutPanic is for the patch libraries, which panic on some input that the API server accepts.
func withoutPanic(apply func() ([]byte, error)) (result []byte, err error) {
	defer func() {
		if recover() != nil {
			err = errMalformed
		}
	}()
	return apply()
}

// applyOperations parses the object once for the whole patch.
func applyOperations(data []byte, operations []v1.PatchOperation, b *budget) ([]byte, error) {
	encoded, err := json.Marshal(operations)
	if err != nil {
		return nil, errors.New("a value of the patch is not JSON")
	}
	_, cost := measure(encoded)
	if slices.ContainsFunc(operations, func(o v1.PatchOperation) bool { return o.Op == "copy" }) {
		cost += maxCopiedBytes / bytesPerUnit // The library does not say how much it has copied.
	}
	if err := b.spend(cost); err != nil {
		return nil, err
	}
	result, err := applyEncoded(data, encoded)
	if err == nil {
		return result, nil
	}
	// The library does not say which operation has failed. It is the last of the shortest patch that fails.
	i := sort.Search(len(operations)-1, func(last int) bool {
		encoded, _ := json.Marshal(operations[:last+1])
		_, shorter := applyEncoded(data, encoded)
		err = cmp.Or(shorter, err)
		return shorter != nil
	})
	return nil, fmt.Errorf("patch[%d] (%s %s) does not apply: %w", i, operations[i].Op, operations[i].Path, err)
}

// applyEncoded replaces the library's errors with its own, because they may quote values.
func applyEncoded(data, operations []byte) ([]byte, error) {
	patch, err := jsonpatch.DecodePatch(operations)
	if err != nil {
		return nil, errors.New("add and replace need a value; move and copy need from")
	}
	data, err = withoutPanic(func() ([]byte, error) {
		return patch.ApplyWithOptions(data, &jsonpatch.ApplyOptions{AccumulatedCopySizeLimit: maxCopiedBytes})
	})
	switch _, tooLarge := errors.AsType[*jsonpatch.AccumulatedCopySizeError](err); {
	case err == nil, errors.Is(err, errMalformed):
		return data, err
	case tooLarge:
		return nil, errors.New("the patch copies more than its budget of 1 MiB; copy less")
	case errors.Is(err, jsonpatch.ErrTestFailed):
		return nil, errors.New("the object has another value there")
	}
	return nil, errors.New("the object has no such path; correct it, add its parent first, or use merge")
}

// decodeStrictly takes the object both as data and as values.
func decodeStrictly(data []byte, values map[string]any, into runtime.Object) error {
	if jsontree.HasHugeNumber(data) {
		var checker jsontree.Checker
		if checker.Check("", values, into); len(checker.Invalid) > 0 {
			return redactSecret(checker.Invalid[0], into)
		}
	}
	unknown, err := strictjson.UnmarshalStrict(data, into, strictjson.DisallowUnknownFields)
	if err != nil {
		return redactSecret(err, into)
	}
	if len(unknown) > 0 {
		return unknown[0]
	}
	return nil
}

// redactSecret replaces a library's error about a Secret, which may quote its values.
func redactSecret(err error, about runtime.Object) error {
	if _, secret := about.(*corev1.Secret); secret {
		return errors.New("a value has the wrong form; data takes base64, and stringData takes text")
	}
	return err
}
