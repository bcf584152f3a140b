// Package layout aligns and wraps the text that commands print.
package layout

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// Width is the column at which text is wrapped.
	Width = 100
	// narrowest is the least room that wrapped text gets, however long the names before it.
	narrowest = 36
	gap       = "  "
)

// Table aligns rows, and wraps their last cells.
type Table struct {
	// Indent goes before each line.
	Indent string
	rows   []row
}

type row struct{ cells, notes []string }

// Row adds a row. All rows have the same number of cells.
func (t *Table) Row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		texts[i] = plain(fmt.Sprint(cell))
	}
	t.rows = append(t.rows, row{cells: texts})
}

// Notes adds lines below the last row.
func (t *Table) Notes(notes ...string) {
	last := &t.rows[len(t.rows)-1]
	last.notes = append(last.notes, notes...)
}

func (t *Table) String() string {
	if len(t.rows) == 0 {
		return ""
	}
	widths := make([]int, len(t.rows[0].cells)-1)
	for _, r := range t.rows {
		for i := range widths {
			widths[i] = max(widths[i], length(r.cells[i]))
		}
	}
	var out strings.Builder
	for _, r := range t.rows {
		lead := t.Indent
		for i, width := range widths {
			lead += fmt.Sprintf("%-*s%s", width, r.cells[i], gap)
		}
		out.WriteString(Wrap(lead, r.cells[len(widths)]))
		for _, note := range r.notes {
			out.WriteString(Wrap(t.Indent+"  - ", note))
		}
	}
	return out.String()
}

// Wrap returns lead and text as whole lines, with the text kept to the right of lead. It breaks between clauses where
// that keeps one whole.
func Wrap(lead, text string) string {
	room := max(narrowest, Width-length(lead))
	lines := []string{""}
	for clause := range strings.SplitAfterSeq(plain(text), "; ") {
		pieces := []string{strings.TrimSpace(clause)}
		if length(pieces[0]) > room {
			pieces = strings.Fields(clause)
		}
		for _, piece := range pieces {
			switch last := &lines[len(lines)-1]; {
			case *last == "":
				*last = piece
			case length(*last)+1+length(piece) <= room:
				*last += " " + piece
			default:
				lines = append(lines, piece)
			}
		}
	}
	return strings.TrimRight(lead+strings.Join(lines, "\n"+strings.Repeat(" ", length(lead))), " ") + "\n"
}

// plain keeps a member's words on one line, and from steering the terminal.
func plain(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

func length(text string) int { return utf8.RuneCountInString(text) }
