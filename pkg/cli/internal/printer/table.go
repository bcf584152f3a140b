// Package printer aligns and wraps the text that commands print.
package printer

import (
	"fmt"
	"strings"
	"text/tabwriter"
)

// Table aligns its columns with tabwriter. Unlike kubectl's tables, it wraps the last column, which holds sentences,
// and it can print notes below a row.
type Table struct {
	// Indent goes before each line.
	Indent string
	rows   []row
}

type row struct {
	// columns holds every cell but the last, each followed by a tab.
	columns, last string
	notes         []string
}

// Row adds a row. All rows have the same number of cells.
func (t *Table) Row(cells ...any) {
	r := row{last: fmt.Sprint(cells[len(cells)-1])}
	for _, cell := range cells[:len(cells)-1] {
		r.columns += Line(fmt.Sprint(cell)) + "\t"
	}
	t.rows = append(t.rows, r)
}

// Notes adds lines below the last row.
func (t *Table) Notes(notes ...string) {
	last := &t.rows[len(t.rows)-1]
	last.notes = append(last.notes, notes...)
}

func (t *Table) String() string {
	var aligned, out strings.Builder
	writer := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, r := range t.rows {
		fmt.Fprintln(writer, r.columns)
	}
	_ = writer.Flush() // Writing to a strings.Builder cannot fail.

	lines := strings.Split(aligned.String(), "\n")
	for i, r := range t.rows {
		out.WriteString(Wrap(t.Indent+lines[i], r.last))
		for _, note := range r.notes {
			out.WriteString(Wrap(t.Indent+"  - ", note))
		}
	}
	return out.String()
}
