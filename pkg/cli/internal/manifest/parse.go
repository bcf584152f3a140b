package manifest

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	strictjson "sigs.k8s.io/json"
)

// lineStarts makes every line end LF, and removes the byte-order marks of files that were joined with cat.
var lineStarts = strings.NewReplacer("\r\n\ufeff", "\n", "\n\ufeff", "\n", "\r\n", "\n", "\r", "\n")

// parse adds the objects of one file.
func (r *reader) parse(name string, data []byte) error {
	r.left -= len(data)
	if r.left < 0 {
		return fmt.Errorf("%s: %w", name, errTooLarge)
	}
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), data)
	if err != nil {
		return fmt.Errorf("%s: not UTF-8; save the file as UTF-8", name)
	}
	// The buffer holds the whole text, because YAMLReader loses a last line that exactly fills its buffer.
	documents := utilyaml.NewYAMLReader(bufio.NewReaderSize(strings.NewReader(lineStarts.Replace(string(text))), len(text)+1))
	source := Source{File: name, Document: 1}
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%s: a line that starts with --- may hold nothing else but a comment", source)
		}
		values, err := r.toJSON(document)
		if err != nil {
			return fmt.Errorf("%s: %w", source, err)
		}
		for _, encoded := range values {
			value, err := decodeJSON(encoded)
			if err != nil {
				return fmt.Errorf("%s: %w", source, err)
			}
			if fields, isObject := value.(map[string]any); isObject && r.fragments {
				r.docs = append(r.docs, &Document{Unstructured: unstructured.Unstructured{Object: fields}, Source: source})
			} else if r.docs, err = appendObjects(r.docs, value, source); err != nil {
				return err
			}
			if value != nil {
				source.Document++
			}
		}
	}
}

// toJSON returns the values of a document. JSON is passed through, because YAML has neither a series of bare values,
// such as jq writes, nor all of JSON's escapes.
func (r *reader) toJSON(document []byte) ([]json.RawMessage, error) {
	var values []json.RawMessage
	for decoder := json.NewDecoder(bytes.NewReader(document)); ; {
		var value json.RawMessage
		if err := decoder.Decode(&value); errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil || value[0] != '{' && value[0] != '[' {
			value, err = r.yamlToJSON(document)
			return []json.RawMessage{value}, err
		}
		values = append(values, value)
	}
}

func decodeJSON(data []byte) (any, error) {
	var value any
	duplicates, err := strictjson.UnmarshalStrict(data, &value, strictjson.DisallowDuplicateFields)
	if err != nil {
		return nil, err
	}
	if len(duplicates) > 0 {
		return nil, duplicates[0]
	}
	return normalize(value, 0)
}

// normalize makes whole numbers of 3.0 and 1e3, as kubectl does, and refuses a value that is nested too deeply.
func normalize(value any, depth int) (_ any, err error) {
	if depth > maxDepth {
		return nil, errTooDeep
	}
	switch value := value.(type) {
	case float64:
		if value == math.Trunc(value) && math.Abs(value) < 1<<53 {
			return int64(value), nil
		}
	case []any:
		for i, item := range value {
			if value[i], err = normalize(item, depth+1); err != nil {
				return nil, err
			}
		}
	case map[string]any:
		for key, field := range value {
			if value[key], err = normalize(field, depth+1); err != nil {
				return nil, err
			}
		}
	}
	return value, nil
}
