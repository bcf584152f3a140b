package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

var (
	yamlSeparator = regexp.MustCompile(`(?m)^---(\s|$)`)
	yamlProblem   = regexp.MustCompile(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)
	errYAMLSyntax = errors.New("not valid YAML")
)

// lineError is a fault at a known line of a document.
type lineError struct {
	line int
	error
}

func errorAt(node *yaml.Node, format string, args ...any) error {
	return lineError{node.Line, fmt.Errorf(format, args...)}
}

func (r *reader) parseYAML(name string, text []byte) ([]parsed, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	aliases := aliasMeter{}
	var values []parsed
	for {
		source := Source{File: name, Document: len(values) + 1}
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return values, nil
		} else if err != nil {
			return nil, explainSyntax(err, text, source)
		}
		root := document.Content[0]
		source.Line = root.Line
		added, err := aliases.measure(root)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", source, err)
		}
		r.left -= added
		if r.left < 0 {
			return nil, fmt.Errorf("%s: with aliases expanded, %w", source, errTooLarge)
		}
		value, err := yamlValue(root, 0)
		if err != nil {
			if at, ok := errors.AsType[lineError](err); ok {
				source.Line, err = at.line, at.error
			}
			return nil, fmt.Errorf("%s: %w", source, err)
		}
		values = append(values, parsed{value, source})
	}
}

// explainSyntax words the parser's error, and names the likely cause where the parser cannot know it.
func explainSyntax(err error, text []byte, source Source) error {
	parts := yamlProblem.FindStringSubmatch(err.Error())
	source.Line, _ = strconv.Atoi(cmp.Or(parts[1], "1")) // The parser names any line but the first.
	problem := parts[2]
	if strings.Contains(problem, "exceeded max depth") {
		return fmt.Errorf("%s: %w", source, errTooDeep)
	}
	// The anchor's name is left out: it may be a password that starts with a star.
	if anchor := unknownAnchor.FindStringSubmatch(problem); anchor != nil {
		source.Line = lineAt(text, max(0, bytes.Index(text, []byte("*"+anchor[1]))))
		return fmt.Errorf("%s: an alias names no anchor; define the anchor first, or quote a value that starts with *", source)
	}
	if line, cause := likelyCause(text, source.Line); cause != nil {
		source.Line = line
		return fmt.Errorf("%s: %w", source, cause)
	}
	return fmt.Errorf("%s: %w: %s", source, errYAMLSyntax, problem)
}

// yamlValue converts a node to the values of an Unstructured.
func yamlValue(node *yaml.Node, depth int) (any, error) {
	if depth > maxDepth {
		return nil, lineError{node.Line, errTooDeep}
	}
	switch node.Kind {
	case yaml.AliasNode:
		return yamlValue(node.Alias, depth)
	case yaml.MappingNode:
		return yamlObject(node, depth)
	case yaml.SequenceNode:
		array := make([]any, len(node.Content))
		for i, item := range node.Content {
			var err error
			if array[i], err = yamlValue(item, depth+1); err != nil {
				return nil, err
			}
		}
		return array, nil
	default:
		return yamlScalar(node)
	}
}

func yamlObject(node *yaml.Node, depth int) (map[string]any, error) {
	object := make(map[string]any, len(node.Content)/2)
	lines := map[string]int{}
	for i := 0; i < len(node.Content); i += 2 {
		keyNode := node.Content[i]
		key, err := yamlKey(keyNode)
		if err != nil {
			return nil, err
		}
		if first, twice := lines[key]; twice {
			if key == "apiVersion" || key == "kind" {
				return nil, errorAt(keyNode, "duplicate key %q, first on line %d; put a line of --- between two objects", key, first)
			}
			return nil, errorAt(keyNode, "duplicate key %q, first on line %d; keep one", key, first)
		}
		lines[key] = keyNode.Line
		value, err := yamlValue(node.Content[i+1], depth+1)
		if err != nil {
			return nil, err
		}
		if keyNode.Tag != "!!merge" || key != "<<" {
			object[key] = value
		} else if err := merge(object, value); err != nil {
			return nil, lineError{keyNode.Line, err}
		}
	}
	return object, nil
}

// merge adds the value of a merge key to the keys that came before it.
func merge(object map[string]any, value any) error {
	sources, ok := value.([]any)
	if !ok {
		sources = []any{value}
	}
	merged := map[string]any{}
	for _, source := range sources {
		fields, ok := source.(map[string]any)
		if !ok {
			return fmt.Errorf("<< takes an object or a list of objects, not %s", describe(source))
		}
		for key, field := range fields {
			if _, taken := merged[key]; !taken {
				merged[key] = field
			}
		}
	}
	for _, key := range sortedKeys(merged) {
		if own, set := object[key]; set && !reflect.DeepEqual(own, merged[key]) {
			return fmt.Errorf("%q is set both above this << and by it, and kubectl and YAML disagree on which wins; move the << above it", key)
		}
		object[key] = merged[key]
	}
	return nil
}
