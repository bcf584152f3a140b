package manifest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
)

func TestRead(t *testing.T) {
	t.Chdir(t.TempDir())
	for path, text := range map[string]string{
		"top/app/a.yaml": "# two\n" + clean, "top/app/b.JSON": otherJS, "top/app/notes.txt": second,
		"top/app/._a.yaml": "\x00\x05", "top/app/more/c.yml": "kind: List\nitems: [" + otherJS + "]",
	} {
		if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	a1, a2, b := "top/app/a.yaml: document 1", "top/app/a.yaml: document 2", "top/app/b.JSON: document 1"
	for args, want := range map[string][]string{
		"-f top/app":                   {a1, a2, b},
		"-R -f top":                    {a1, a2, b, "top/app/more/c.yml: document 1, items[0]"},
		"-f top/app/b.JSON -f top/app": {b, a1, a2},
		"-f top/*/*.yaml":              {a1, a2},
		"-f top/app/notes.txt,-":       {"top/app/notes.txt: document 1", "standard input: document 1"},
		"-f top":                       {"top: the folder has no .yaml, .yml or .json file; -R reads the folders within it"},
		"-f top/app -f gone.yaml":      {"gone.yaml: no such file or directory"},
	} {
		var files Files
		cmd := &cobra.Command{}
		files.AddFlags(cmd)
		if err := cmd.ParseFlags(strings.Fields(args)); err != nil {
			t.Fatal(err)
		}
		docs, err := files.Read(strings.NewReader(second))
		var got []string
		for _, doc := range docs {
			got = append(got, doc.Source.String())
		}
		if err != nil {
			got = append(got, err.Error())
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", args, diff)
		}
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestReadStopsAtTheLimit(t *testing.T) {
	_, err := (&Files{Names: []string{"-"}}).Read(endless{})
	if want := "standard input: the input is larger than 64 MiB; give it in several runs"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
