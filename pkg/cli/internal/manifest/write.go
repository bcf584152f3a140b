package manifest

import (
	"cmp"
	"io"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/runtime"

	"shoal.dev/shoal/internal/render/jsontree"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

var (
	serverMetadata = []string{
		"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds",
		"managedFields", "selfLink",
	}
	// leadingKeys come first in an object, in this order. The others follow by the alphabet.
	leadingKeys = []string{"apiVersion", "kind", "name", "namespace", "metadata", "op", "path", "replicas", "policy", "clusters", "clusterSelector", "selector", "target", "template"}
	// emptyStructs are the fields that Go writes as {} when they are not set.
	emptyStructs = []string{"metadata", "resources", "status", "strategy", "updateStrategy"}
	// notText matches plain scalars that YAML 1.1, which kubectl reads, takes for something else, and the encoder does not.
	notText = regexp.MustCompile(`^(?i:y|n|yes|no|on|off|<<|=|[-+]?[0-9][0-9_]*(:[0-5]?[0-9])+(\.[0-9_]*)?)$`)
)

// Write writes one object as a YAML document that is fit to commit, without a separator. It leaves out the status,
// the metadata that a server sets, and the empty fields that come of Go's types. Any object but a workload must have
// its apiVersion and kind set.
func Write(w io.Writer, object runtime.Object) error {
	fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(object.DeepCopyObject())
	if err != nil {
		return err
	}
	DropServerFields(fields)
	if workload, ok := object.(v1.Workload); ok {
		fields["apiVersion"] = v1.GroupVersion.String()
		fields["kind"] = workload.WorkloadKind()
	}
	if _, asWritten := object.(runtime.Unstructured); !asWritten {
		dropUnset(fields)
	}
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := encoder.Encode(toNode(fields)); err != nil {
		return err
	}
	return encoder.Close()
}

func dropUnset(value any) {
	for _, item := range jsontree.List(value) {
		dropUnset(item)
	}
	fields := jsontree.Map(value)
	for key, field := range fields {
		if key == "merge" || key == "patch" {
			continue // There, null and {} mean something.
		}
		dropUnset(field)
		if inner := jsontree.Map(field); field == nil || inner != nil && len(inner) == 0 && slices.Contains(emptyStructs, key) {
			delete(fields, key)
		}
	}
}

func toNode(value any) *yaml.Node {
	scalar := &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	switch value := value.(type) {
	case map[string]any:
		node := &yaml.Node{Kind: yaml.MappingNode}
		keys := slices.Sorted(maps.Keys(value))
		rank := func(key string) int { return cmp.Or(slices.Index(leadingKeys, key)+1, len(leadingKeys)+1) }
		slices.SortStableFunc(keys, func(a, b string) int { return rank(a) - rank(b) })
		for _, key := range keys {
			node.Content = append(node.Content, toNode(key), toNode(value[key]))
		}
		return node
	case []any:
		node := &yaml.Node{Kind: yaml.SequenceNode}
		for _, item := range value {
			node.Content = append(node.Content, toNode(item))
		}
		return node
	case string:
		scalar.Tag, scalar.Value = "!!str", value
		// The encoder writes a block that cannot be read back if it starts with white space or has odd line breaks.
		if notText.MatchString(value) || strings.TrimLeft(value, " \t\n") != value || strings.ContainsAny(value, "\u0085\u2028\u2029") {
			scalar.Style = yaml.DoubleQuotedStyle
		}
	case bool:
		scalar.Value = strconv.FormatBool(value)
	case int64:
		scalar.Value = strconv.FormatInt(value, 10)
	case uint64:
		scalar.Value = strconv.FormatUint(value, 10)
	case float64:
		scalar.Value = strconv.FormatFloat(value, 'g', -1, 64)
	}
	return scalar
}

// DropServerFields removes an object's status, and the metadata that a server sets.
func DropServerFields(object map[string]any) {
	delete(object, "status")
	for _, key := range serverMetadata {
		delete(jsontree.Map(object, "metadata"), key)
	}
}
