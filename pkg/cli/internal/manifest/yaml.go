package manifest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"

	"shoal.dev/shoal/internal/render/jsontree"
)

const (
	// Aliases may make a document maxGrowth times as large, or add freeGrowth bytes.
	maxGrowth  = 100
	freeGrowth = 1 << 20
	// nodeSize is how many bytes a node counts for, besides its text.
	nodeSize = 8
	// maxPathLength is the length at which the path of a field stops growing.
	maxPathLength = 200
)

var (
	errAliases = fmt.Errorf("aliases make the document more than %d times as large, or the input larger than %d MiB; "+
		"write the values out, or use fewer aliases", maxGrowth, maxBytes>>20)
	knownTags = []string{"!!map", "!!seq", "!!str", "!!timestamp", "!!merge", "!!null", "!!bool", "!!int", "!!float", "!!binary"}
	// quotedInput matches the parts of the library's errors that repeat the input, which may be a password.
	quotedInput = regexp.MustCompile("(?s) '.*' referenced| `.*`|, key: .*")
	lineNumber  = regexp.MustCompile(`^line \d+`)
)

// yamlToJSON converts one document as kubectl does.
func (r *reader) yamlToJSON(document []byte) ([]byte, error) {
	var root yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(document))
	if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
		return []byte("null"), nil
	} else if err != nil {
		return nil, yamlError(err)
	}
	// The conversion would ignore whatever follows the first value.
	if err := decoder.Decode(&yaml.Node{}); !errors.Is(err, io.EOF) {
		return nil, errors.New("not valid YAML or JSON after the first value; complete what follows, or put a line of --- before it")
	}
	check := yamlCheck{limit: min(r.left, max(freeGrowth, min(len(document), maxBytes/maxGrowth)*maxGrowth))}
	if err := check.node(root.Content[0], "", 0, false); err != nil {
		return nil, err
	}
	r.left -= check.expanded
	data, err := kubeyaml.YAMLToJSON(document)
	if err != nil {
		return nil, yamlError(err)
	}
	return data, nil
}

func yamlError(err error) error {
	if _, infinite := errors.AsType[*json.UnsupportedValueError](err); infinite {
		return errors.New("not a finite number; quote it if it is text")
	}
	cause := quotedInput.ReplaceAllString(strings.TrimPrefix(err.Error(), "yaml: "), "")
	if strings.Contains(cause, "exceeded max depth") {
		return errTooDeep
	}
	return fmt.Errorf("not valid YAML: %s", lineNumber.ReplaceAllString(cause, "near $0 of this document"))
}

// yamlCheck refuses what the conversion would misread, or take too long over. The library limits the number of aliases
// but not their size, and its strict mode takes a key that overrides a merged one for a duplicate.
type yamlCheck struct {
	// expanded counts the bytes that aliases have added so far.
	expanded, limit int
}

func (c *yamlCheck) node(node *yaml.Node, path string, depth int, inAlias bool) error {
	if inAlias {
		c.expanded += nodeSize + len(node.Value)
	}
	switch {
	case c.expanded > c.limit:
		return errAliases
	case depth > maxDepth && inAlias:
		return fmt.Errorf("an anchor contains an alias of itself, or is %w", errTooDeep)
	case depth > maxDepth:
		return errTooDeep
	case node.Kind == yaml.AliasNode:
		return c.node(node.Alias, path, depth, true)
	case !slices.Contains(knownTags, node.Tag):
		return fmt.Errorf("%s: unknown YAML tag; quote a value that starts with !, or run the tool that resolves the tag first", path)
	case node.Tag == "!!binary" && !isText(node):
		return fmt.Errorf("%s: a !!binary value must be text; write other data as a base64 string", path)
	}
	for i, child := range node.Content {
		childPath := path
		// Whatever is wrong in an anchor is found where it is defined, so its aliases need no path.
		if !inAlias && len(path) < maxPathLength {
			childPath = pathOfChild(node, path, i)
		}
		if err := c.node(child, childPath, depth+1, inAlias); err != nil {
			return err
		}
	}
	if node.Kind == yaml.MappingNode && !inAlias {
		return checkKeys(node, path)
	}
	return nil
}

func pathOfChild(parent *yaml.Node, path string, i int) string {
	if parent.Kind == yaml.SequenceNode {
		return fmt.Sprintf("%s[%d]", path, i)
	}
	return jsontree.Join(path, fmt.Sprintf("%.*s", maxPathLength, parent.Content[i-i%2].Value))
}

func isText(node *yaml.Node) bool {
	var text string
	return node.Decode(&text) == nil && utf8.ValidString(text)
}

func checkKeys(mapping *yaml.Node, path string) error {
	fields := map[string]*yaml.Node{}
	for pair := range slices.Chunk(mapping.Content, 2) {
		key := resolveAlias(pair[0])
		switch {
		case key.Kind == yaml.MappingNode:
			// To YAML, {{ .Values.x }} is an object whose key is an object.
			return errTemplate
		case key.Kind != yaml.ScalarNode:
			return fmt.Errorf("%s: a key must be a string", path)
		case fields[key.Value] != nil && (key.Value == "apiVersion" || key.Value == "kind"):
			return fmt.Errorf("duplicate field %q; put a line of --- between two objects", jsontree.Join(path, key.Value))
		case fields[key.Value] != nil:
			return fmt.Errorf("duplicate field %q; keep one", jsontree.Join(path, key.Value))
		case key.Tag == "!!merge":
			if name := overwrittenKey(fields, pair[1]); name != "" {
				return fmt.Errorf("%q is set both above this << and by it, and kubectl and YAML disagree on which wins; "+
					"move the << above it", jsontree.Join(path, name))
			}
		}
		fields[key.Value] = resolveAlias(pair[1])
	}
	return nil
}

// overwrittenKey returns the key of one of the fields that the value of a merge key would change, or "".
func overwrittenKey(fields map[string]*yaml.Node, merged *yaml.Node) (name string) {
	merged = resolveAlias(merged)
	if merged.Kind == yaml.SequenceNode {
		for _, item := range merged.Content {
			name = cmp.Or(name, overwrittenKey(fields, item))
		}
		return name
	}
	for pair := range slices.Chunk(merged.Content, 2) {
		key, value := pair[0], resolveAlias(pair[1])
		if own := fields[key.Value]; key.Tag == "!!merge" {
			name = cmp.Or(name, overwrittenKey(fields, value))
		} else if own != nil && own != value && (own.Kind != yaml.ScalarNode || own.Tag != value.Tag || own.Value != value.Value) {
			return key.Value
		}
	}
	return name
}

func resolveAlias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
