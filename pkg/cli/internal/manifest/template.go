package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

var (
	errTemplate = errors.New("unrendered template; render it first, such as with helm template or envsubst")

	// placeholder is a sign of a template in a field that can hold no braces.
	placeholder = regexp.MustCompile(`\{\{|\$\{|\$\(|^\$[A-Za-z_]`)
	// helmValue is a sign of a template in a field that may hold another program's templates.
	helmValue = regexp.MustCompile(`\{\{[^}]*[ ($]\.(Values|Release|Chart)\.|\{\{\.(Values|Release|Chart)\.`)

	// lineFaults are what commonly lies behind a syntax error, which the parser often reports lines away from it.
	lineFaults = []struct {
		pattern *regexp.Regexp
		cause   error
	}{
		{regexp.MustCompile(`^[^#"']*(\{\{|\{%)`), errTemplate},
		{regexp.MustCompile(`^(<{7}|>{7}) `), errors.New("unresolved merge conflict")},
		{regexp.MustCompile(`^ *\t\s*[^\s#]`), errors.New("indented with a tab; YAML takes only spaces")},
		{regexp.MustCompile(`^[ -]*([\w./-]+:)?\x{A0}`), errors.New("a no-break space (U+00A0) stands for a space; YAML takes only plain ones")},
		{regexp.MustCompile("^```"), errors.New("a Markdown code fence; remove the lines of ```")},
	}
	blockStart = regexp.MustCompile(`[:-] +[|>][-+\d]* *$`)
)

// likelyCause looks for a known fault in the document around a line.
func likelyCause(text []byte, near int) (line int, cause error) {
	number, blockIndent := 0, -1
	for content := range bytes.Lines(text) {
		number++
		content = bytes.TrimSuffix(content, []byte("\n"))
		if yamlSeparator.Match(content) {
			if number > near+1 {
				break
			}
			if number < near {
				line, cause = 0, nil
			}
		}
		// A block of text may hold anything.
		indent := len(content) - len(bytes.TrimLeft(content, " "))
		if blockIndent >= 0 && (indent > blockIndent || indent == len(content)) {
			continue
		}
		blockIndent = -1
		if blockStart.Match(content) {
			blockIndent = indent
		}
		for _, fault := range lineFaults {
			if cause == nil && fault.pattern.Match(content) {
				line, cause = number, fault.cause
			}
		}
	}
	return line, cause
}

// findPlaceholder returns the path of a field that is valid YAML, but was meant to be filled in. ConfigMaps and custom
// kinds often hold templates on purpose, so of those only the name and labels are looked at.
func findPlaceholder(doc *Document) string {
	metadata, _ := doc.Object["metadata"].(map[string]any)
	for _, key := range []string{"name", "namespace", "labels"} {
		if path, found := searchStrings(metadata[key], key, func(_, text string) bool { return placeholder.MatchString(text) }); found {
			return "metadata." + key + path
		}
	}
	kind := doc.GetKind()
	if !strings.HasSuffix(kind, "Deployment") && !strings.HasSuffix(kind, "ReplicaSet") && !strings.HasSuffix(kind, "StatefulSet") {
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
