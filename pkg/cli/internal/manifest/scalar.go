package manifest

import (
	"errors"
	"math"
	"strconv"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// booleans are those of YAML 1.1, which kubectl reads. The parser knows only those of YAML 1.2.
var booleans = map[string]bool{
	"y": true, "Y": true, "yes": true, "Yes": true, "YES": true, "on": true, "On": true, "ON": true,
	"n": false, "N": false, "no": false, "No": false, "NO": false, "off": false, "Off": false, "OFF": false,
}

func yamlScalar(node *yaml.Node) (any, error) {
	value, err := resolve(node)
	if fraction, ok := value.(float64); ok {
		if value, err = fromFloat(fraction); err != nil {
			return nil, lineError{node.Line, err}
		}
	}
	return value, err
}

// resolve returns nil, a bool, a string, an int64 or a float64.
func resolve(node *yaml.Node) (any, error) {
	if value, ok := booleans[node.Value]; ok && (node.Style == 0 || node.Tag == "!!bool") {
		return value, nil
	}
	switch node.Tag {
	case "!!str", "!!timestamp", "!!merge":
		return node.Value, nil
	case "!!null", "!!bool", "!!int", "!!float", "!!binary":
	default:
		return nil, errorAt(node, "unknown YAML tag; quote a value that starts with !, or run the tool that resolves the tag first")
	}
	var value any
	if err := node.Decode(&value); err != nil {
		return nil, errorAt(node, "the value does not fit its tag %s", node.Tag)
	}
	switch value := value.(type) {
	case int:
		return int64(value), nil
	case uint64:
		return float64(value), nil
	case string:
		if !utf8.ValidString(value) {
			return nil, errorAt(node, "a !!binary value must be text; write other data as a base64 string")
		}
	}
	return value, nil
}

// fromFloat makes 3.0 and 1e3 whole numbers, as kubectl's way through JSON does.
func fromFloat(value float64) (any, error) {
	switch {
	case math.IsInf(value, 0) || math.IsNaN(value):
		return nil, errors.New("not a finite number; quote it if it is text")
	case value == math.Trunc(value) && math.Abs(value) < 1<<53:
		return int64(value), nil
	default:
		return value, nil
	}
}

func yamlKey(node *yaml.Node) (string, error) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node.Kind == yaml.MappingNode && node.Style == yaml.FlowStyle {
		// To YAML, {{ .Values.x }} is an object whose key is an object.
		return "", lineError{node.Line, errTemplate}
	}
	if node.Kind != yaml.ScalarNode {
		return "", errorAt(node, "a key must be a string")
	}
	value, err := resolve(node)
	if err != nil {
		return "", err
	}
	switch value := value.(type) {
	case string:
		return value, nil
	case bool:
		return strconv.FormatBool(value), nil
	case int64:
		return strconv.FormatInt(value, 10), nil
	case float64:
		return strconv.FormatFloat(value, 'g', -1, 32), nil
	default:
		return "", errorAt(node, "a key cannot be empty or null; quote it if it is text")
	}
}
