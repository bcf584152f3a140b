package render

import (
	"encoding/json"
	"errors"
	"fmt"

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

// maxObjectBytes is what an API server takes in one request. It stops copy operations that double an object.
const maxObjectBytes = 3 << 20

// applyPatch applies a merge or a patch, which must not change the identity, the marks or an immutable field. It returns
// the result as JSON values. For a built-in kind it also returns the typed object.
func applyPatch(before Manifest, override v1.Override, target Target) (Manifest, runtime.Object, error) {
	// In the member both maps exist, because they hold the marks. So a patch may add to them.
	jsontree.EnsureMap(before, "metadata", "labels")
	jsontree.EnsureMap(before, "metadata", "annotations")
	data, err := before.JSON()
	if err != nil {
		return nil, nil, err
	}
	var typed runtime.Object
	if kind := before.Object().GroupVersionKind(); scheme.Scheme.Recognizes(kind) {
		if typed, err = scheme.Scheme.New(kind); err != nil {
			return nil, nil, err
		}
	}
	if override.Merge != nil {
		data, err = applyMerge(data, override.Merge.Raw, typed)
	} else {
		data, err = applyOperations(data, override.Patch)
	}
	if err != nil {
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
		if err := decodeStrictly(data, typed); err != nil {
			return nil, nil, fmt.Errorf("the result is not a valid %s: %w", before.Object().GetKind(), err)
		}
	}
	return after, typed, nil
}

func applyMerge(data, merge []byte, typed runtime.Object) (result []byte, err error) {
	defer func() {
		// Strategic merge panics on some malformed lists.
		if recover() != nil {
			err = errors.New("a list or a directive in it is malformed")
		}
		if err != nil {
			err = fmt.Errorf("merge does not apply: %w", redactSecret(err, typed))
		}
	}()
	if typed == nil {
		return jsonpatch.MergePatch(data, merge)
	}
	return strategicpatch.StrategicMergePatch(data, merge, typed)
}

func applyOperations(data []byte, operations []v1.PatchOperation) ([]byte, error) {
	for i, operation := range operations {
		var err error
		if data, err = applyOperation(data, operation); err != nil {
			return nil, fmt.Errorf("patch[%d] (%s %s) does not apply: %w", i, operation.Op, operation.Path, err)
		}
	}
	return data, nil
}

// applyOperation replaces the library's errors with its own, because they may quote values.
func applyOperation(data []byte, operation v1.PatchOperation) ([]byte, error) {
	encoded, err := json.Marshal([]v1.PatchOperation{operation})
	if err != nil {
		return nil, errors.New("its value is not JSON")
	}
	patch, err := jsonpatch.DecodePatch(encoded)
	if err != nil {
		return nil, errors.New("add and replace need a value; move and copy need from")
	}
	data, err = patch.ApplyWithOptions(data, &jsonpatch.ApplyOptions{})
	switch {
	case errors.Is(err, jsonpatch.ErrTestFailed):
		return nil, errors.New("the object has another value there")
	case err != nil:
		return nil, errors.New("the object has no such path; correct it, add its parent first, or use merge")
	case len(data) > maxObjectBytes:
		return nil, errors.New("the result is larger than an API server takes")
	}
	return data, nil
}

func decodeStrictly(data []byte, into runtime.Object) error {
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
