package cli_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"shoal.dev/shoal/pkg/cli"
)

// TestSchedulingPage saves each manifest of the page under the name in its first line, and runs each command.
func TestSchedulingPage(t *testing.T) {
	page, err := os.ReadFile("../../docs/guides/scheduling.md")
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	commands := 0
	for _, block := range regexp.MustCompile("(?s)```(yaml|console)\n[#$] (.*?)\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		language, firstLine, body := block[1], block[2], block[3]
		if language == "yaml" {
			if err := os.WriteFile(firstLine, []byte(body), 0o600); err != nil {
				t.Fatal(err)
			}
			continue
		}
		commands++
		var out strings.Builder
		code := cli.Run(strings.Fields(firstLine), strings.NewReader(""), &out, &out)
		if diff := cmp.Diff(body, out.String()); diff != "" || code != 0 {
			t.Errorf("%s exits with %d (-page +output):\n%s", firstLine, code, diff)
		}
	}
	if want := strings.Count(string(page), "\n$ shoal "); commands != want || want == 0 {
		t.Errorf("ran %d of the page's %d commands", commands, want)
	}
}
