package printer

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestTable(t *testing.T) {
	clause := strings.Repeat("word ", 11) + "end"
	var table Table
	table.Row("NAME", "N", "WHY")
	table.Row("zürich", 12, clause+"; "+clause)
	table.Notes("two\nlines and an \x1b[2Jescape")
	table.Row("b", 1, "")
	table.Row("c", 1, strings.Repeat("long ", 20))
	want := "NAME    N   WHY\n" +
		"zürich  12  " + clause + ";\n" +
		"            " + clause + "\n" +
		"  - two lines and an  [2Jescape\n" +
		"b       1\n" +
		"c       1  " + strings.Repeat(" long", 17) + "\n" +
		"            long long long\n"
	if diff := cmp.Diff(want, table.String()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}
