package manifest

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"shoal.dev/shoal/internal/kinds"
)

var (
	errTemplate = errors.New("unrendered template; render it first, such as with helm template or envsubst")

	// placeholder is a sign of a template in a field that can hold no braces.
	placeholder = regexp.MustCompile(`\{\{|\$\{|\$\(|^\$[A-Za-z_]`)
	// helmValue is a sign of a template in a field that may hold another program's templates.
	helmValue = regexp.MustCompile(`\{\{[^}]*[ ($]\.(Values|Release|Chart)\.|\{\{\.(Values|Release|Chart)\.`)
)

// findPlaceholder returns the path of a field that is valid YAML, but was meant to be filled in. ConfigMaps and custom
// kinds often hold templates on purpose, so of those only the name and labels are looked at.
func findPlaceholder(doc *Document) string {
	metadata, _ := doc.Object["metadata"].(map[string]any)
	for _, key := range []string{"name", "namespace", "labels"} {
		if path, found := searchStrings(metadata[key], key, func(_, text string) bool { return placeholder.MatchString(text) }); found {
			return "metadata." + key + path
		}
	}
	// The suffix also matches Shoal's own kinds, and KubeFed's.
	if !slices.ContainsFunc(kinds.All, func(kind *kinds.Kind) bool { return strings.HasSuffix(doc.GetKind(), kind.NativeName) }) {
		return ""
	}
	path, found := searchStrings(doc.Object["spec"], "spec", func(key, text string) bool {
		return key == "image" && placeholder.MatchString(text) || strings.Contains(text, "{{") && helmValue.MatchString(text)
	})
	if !found {
		return ""
	}
	return "spec" + path
}

// searchStrings returns the alphabetically first path below value at which there is a matching string.
func searchStrings(value any, key string, matches func(key, text string) bool) (first string, found bool) {
	switch value := value.(type) {
	case string:
		return "", matches(key, value)
	case []any:
		for i, item := range value {
			if path, ok := searchStrings(item, key, matches); ok {
				return fmt.Sprintf("[%d]%s", i, path), true
			}
		}
	case map[string]any:
		for key, field := range value {
			if path, ok := searchStrings(field, key, matches); ok && (!found || "."+key+path < first) {
				first = "." + key + path
				found = true
			}
		}
	}
	return first, found
}
