package manifest

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	kubeyaml "sigs.k8s.io/yaml"
)

const (
	head    = "apiVersion: v1\nkind: ConfigMap\n"
	first   = head + "metadata:\n  name: a\ndata:\n  text: |\n    é🐟\n    {{ kept }}\n"
	second  = head + "metadata:\n  name: b\n"
	clean   = first + "---\n" + second
	firstJS = `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"},"data":{"text":"é🐟\n{{ kept }}\n"}}`
	otherJS = `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"b"}}`
)

func asUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

var sameAsClean = map[string]string{
	"clean":             clean,
	"empty documents":   "---\n---\n# nothing\n---\n" + first + "---\nnull\n---\n{}\n--- # b\n" + second + "...\n---\n",
	"CRLF":              strings.ReplaceAll(clean, "\n", "\r\n"),
	"byte-order marks":  "\ufeff" + first + "\ufeff---\n\ufeff" + second,
	"PowerShell":        asUTF16("\ufeff"+strings.ReplaceAll(clean, "\n", "\r\n"), binary.LittleEndian),
	"UTF-16BE":          asUTF16("\ufeff"+clean, binary.BigEndian),
	"CR":                strings.ReplaceAll(clean, "\n", "\r"),
	"flow style":        first + "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: b},}",
	"4096 bytes, no LF": fmt.Sprintf("%-4096s", firstJS+otherJS),
	"JSON series":       firstJS + otherJS,
	"JSON escapes":      strings.Replace(firstJS, "🐟", `\ud83d\udc1f`, 1) + "\n\t" + otherJS,
	"JSON with dashes":  firstJS + "\n---\n" + otherJS,
	"JSON array":        "[" + firstJS + "," + otherJS + "]",
	"JSON, then YAML":   firstJS + "\n---\n" + second,
	"List":              `{"apiVersion":"v1","kind":"List","items":[` + firstJS + "," + otherJS + "]}",
	"nested List":       "kind: List\nitems:\n- " + firstJS + "\n- {kind: List, items: [" + otherJS + "]}\n- {kind: List, items: null}",
	"typed list":        first + "---\napiVersion: v1\nkind: ConfigMapList\nitems:\n- metadata: {name: b}",
	"merge keys":        "kind: List\nitems:\n- <<: &type {apiVersion: v1, kind: ConfigMap, metadata: {name: b}}\n  metadata: {name: a}\n  data: {text: \"é🐟\\n{{ kept }}\\n\"}\n- <<: [*type, {kind: Secret}]",
}

func objectsOf(t testing.TB, text string) []map[string]any {
	t.Helper()
	docs, err := Parse("in.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	var objects []map[string]any
	for _, doc := range docs {
		objects = append(objects, doc.Object)
	}
	return objects
}

func TestFormsGiveTheCleanResult(t *testing.T) {
	want := []map[string]any{
		{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "a"}, "data": map[string]any{"text": "é🐟\n{{ kept }}\n"}},
		{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": "b"}},
	}
	for name, text := range sameAsClean {
		t.Run(name, func(t *testing.T) {
			if diff := cmp.Diff(want, objectsOf(t, text)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

var scalars = strings.Fields(`yes No ON off y N "yes" 'on' true TRUE tRue ~ null Null 0644 0o17 089 0x1F 0b11 1_000 +5 -0 1e3 1.0 1.10 .5
	1:30 2024-01-02 2024-01-02T03:04:05Z 9223372036854775807 500m 1.2.3 = << 1e999`)

func TestScalarsReadAsKubectlReadsThem(t *testing.T) {
	for _, scalar := range append(scalars, "!!str yes", "!!bool yes", "!!float 1", "!!binary aGk=", "{on: 1, 8080: 2, 1.5: 3}") {
		text := head + "value: " + scalar
		want, err := kubeyaml.YAMLToJSON([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		if got, _ := json.Marshal(objectsOf(t, text)[0]); string(got) != string(want) {
			t.Errorf("%s: got %s, want %s", scalar, got, want)
		}
	}
}

func aliasBomb() string {
	text := head + "l0: &l0 [a, a, a, a, a, a, a, a, a]\n"
	for i := 1; i < 40; i++ {
		text += fmt.Sprintf("l%d: &l%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*l%d, ", i-1), 9))
	}
	return text
}

const workload = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\nspec:\n"

var refused = map[string]struct{ text, want string }{
	"duplicate key":       {second + "---\n" + second + "  name: c\n", `in.yaml: document 2: duplicate field "metadata.name"`},
	"missing separator":   {second + second, `in.yaml: document 1: duplicate field "apiVersion"; put a line of ---`},
	"duplicate JSON key":  {otherJS + "\n{\"a\":1,\n\"a\":2}", `in.yaml: document 2: duplicate field "a"`},
	"cut-off JSON":        {otherJS + "\n" + otherJS[:30], "in.yaml: document 1: not valid YAML: near line 2"},
	"broken YAML":         {second + "---\n" + head + "a: b: c\n", "in.yaml: document 2: not valid YAML: near line 3 of this document: mapping values"},
	"template value":      {workload + "  replicas: {{ .Values.n }}\n", "in.yaml: document 1: unrendered template"},
	"template action":     {clean + "---\n" + workload + "  {{- if .Values.n }}\n  replicas: 1\n  {{- end }}\n", "in.yaml: document 3: not valid YAML"},
	"template first":      {"{{- if .Values.on }}\n" + second, "in.yaml: document 1: not valid YAML"},
	"template in a name":  {head + "metadata:\n  name: a-{{ .Release.Name }}\n", "metadata.name: unrendered template"},
	"template in quotes":  {workload + "  env: [{value: \"{{ .Values.x }}\"}]\n", "Deployment web: spec.env[0].value: unrendered template"},
	"variable in image":   {workload + "  image: web:${TAG}\n", "spec.image: unrendered template"},
	"tab":                 {head + "metadata:\n\tname: a\n", "in.yaml: document 1: not valid YAML"},
	"code fence":          {"```yaml\n" + second + "```\n", "in.yaml: document 1: not valid YAML"},
	"no-break space":      {"apiVersion:\u00a0v1\nkind: Secret\n", "in.yaml: document 1: not valid YAML"},
	"odd kind":            {"apiVersion: v1\nkind: Secret.\n", `kind: "Secret." is not a kind`},
	"conflict":            {head + "<<<<<<< HEAD\na: 1\n=======\na: 2\n>>>>>>> b\n", "in.yaml: document 1: not valid YAML"},
	"late merge key":      {head + "a: 1\n<<: {a: 2}\n", `in.yaml: document 1: "a" is set both above this << and by it`},
	"unknown anchor":      {head + "a: *hunter2\n", "in.yaml: document 1: not valid YAML: unknown anchor"},
	"unknown tag":         {head + "a: !hunter2\n", "in.yaml: document 1: a: unknown YAML tag"},
	"alias cycle":         {head + "a: &a [*a]\n", "an anchor contains an alias of itself"},
	"alias bomb":          {aliasBomb(), "in.yaml: document 1: aliases make the document more than 100 times as large"},
	"aliases of a text":   {head + "a: &a " + strings.Repeat("x", 1<<16) + "\nb: [" + strings.Repeat("*a, ", 1<<10) + "]", "aliases make the document"},
	"wrong tag":           {head + "a: !!int hunter2\n", "in.yaml: document 1: not valid YAML"},
	"null key":            {head + "~: hunter2\n", "in.yaml: document 1: not valid YAML"},
	"text after the end":  {second + "...\n" + second, "in.yaml: document 1: not valid YAML or JSON after the first value"},
	"text after dashes":   {"--- hunter2\n", "in.yaml: document 1: a line that starts with ---"},
	"deep JSON array":     {strings.Repeat("[", 200) + strings.Repeat("]", 200), "nested more than 100 levels"},
	"deep YAML":           {head + "a: " + strings.Repeat("[", 200) + strings.Repeat("]", 200), "nested more than 100 levels"},
	"very deep YAML":      {head + "a: " + strings.Repeat("[", 20000), "nested more than 100 levels"},
	"deep JSON":           {strings.Repeat(`{"a":`, 200) + "1" + strings.Repeat("}", 200), "nested more than 100 levels"},
	"infinity":            {head + "a: .inf\n", "in.yaml: document 1: not a finite number"},
	"Latin-1":             {head + "a: caf\xe9\n", "in.yaml: not UTF-8"},
	"half a UTF-16 unit":  {asUTF16("\ufeff"+second, binary.LittleEndian) + "x", "in.yaml: document 1: not valid YAML"},
	"terminal colours":    {head + "\x1b[0m", "in.yaml: document 1: not valid YAML: control characters"},
	"prose":               {"Release installed\n---\n" + second, "in.yaml: document 1: this is text"},
	"no kind":             {"kind: List\nitems: [" + otherJS + ", {apiVersion: v1}]", "in.yaml: document 1, items[1]: kind is missing"},
	"number for a name":   {head + "metadata: {name: 7}", "metadata.name: must be a string, but is a number; put it in quotes"},
	"misspelt list items": {"kind: List\nItems: [" + otherJS + "]", "Items: unknown field"},
}

func TestRefusals(t *testing.T) {
	for name, tc := range refused {
		t.Run(name, func(t *testing.T) {
			docs, err := Parse("in.yaml", []byte(tc.text))
			if docs != nil || err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("got %d objects and error %v, want %q", len(docs), err, tc.want)
			}
		})
	}
}
