package reader

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	jsonserializer "k8s.io/apimachinery/pkg/runtime/serializer/json"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/render/jsontree"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// These limit the text that says why an object is invalid.
const (
	maxInvalidFields = 3
	maxCauseLength   = 250
)

// tolerantSerializer decodes each of Shoal's objects by itself. An API server accepts values that the Go types do not,
// such as 30.000000000000004 for an integer, and with the usual decoder one such object fails a whole list or watch.
type tolerantSerializer struct {
	runtime.NegotiatedSerializer
	scheme *runtime.Scheme
}

func (s tolerantSerializer) DecoderToVersion(usual runtime.Decoder, version runtime.GroupVersioner) runtime.Decoder {
	return tolerantDecoder{s.NegotiatedSerializer.DecoderToVersion(usual, version), s.scheme}
}

type tolerantDecoder struct {
	// usual decodes all else, such as a Status or the envelope of a watch event.
	usual  runtime.Decoder
	scheme *runtime.Scheme
}

func (d tolerantDecoder) Decode(data []byte, defaults *schema.GroupVersionKind, into runtime.Object) (runtime.Object, *schema.GroupVersionKind, error) {
	kind, err := jsonserializer.DefaultMetaFactory.Interpret(data)
	if err != nil || kind.GroupVersion() != v1.GroupVersion {
		return d.usual.Decode(data, defaults, into)
	}
	decoded, err := d.scheme.New(*kind)
	if err != nil {
		return nil, kind, err
	}
	if reflect.TypeOf(into) == reflect.TypeOf(decoded) {
		reflect.ValueOf(into).Elem().SetZero()
		decoded = into
	}
	if object, ok := decoded.(client.Object); ok {
		return decoded, kind, Decode(data, object)
	}
	return decoded, kind, decodeList(data, decoded)
}

// Decode fills an empty object of one of Shoal's kinds. It leaves out the fields that cannot be decoded, and
// kinds.WhyInvalid then names them.
func Decode(data []byte, into client.Object) error {
	invalid, err := jsontree.Decode(data, into)
	causes := make([]string, len(invalid))
	for i, problem := range invalid {
		causes[i] = util.Truncate(problem.Error(), maxCauseLength)
	}
	if bytes.Contains(data, []byte(tooDeep)) {
		causes = append(causes, fmt.Sprintf("spec.overrides: a value is nested more than %d levels deep", maxDepth))
	}
	kinds.MarkInvalid(into, util.JoinClauses(causes, maxInvalidFields))
	into.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{}) // The usual decoder clears it too.
	return err
}

func decodeList(data []byte, into runtime.Object) error {
	var list struct {
		Metadata metav1.ListMeta   `json:"metadata"`
		Items    []json.RawMessage `json:"items"`
	}
	if err := utiljson.Unmarshal(data, &list); err != nil {
		return err
	}
	*into.(metav1.ListMetaAccessor).GetListMeta().(*metav1.ListMeta) = list.Metadata
	pointer, err := meta.GetItemsPtr(into)
	if err != nil {
		return err
	}
	items := reflect.ValueOf(pointer).Elem()
	items.Set(reflect.MakeSlice(items.Type(), len(list.Items), len(list.Items)))
	for i, item := range list.Items {
		if err := Decode(item, items.Index(i).Addr().Interface().(client.Object)); err != nil {
			return err
		}
	}
	return nil
}
