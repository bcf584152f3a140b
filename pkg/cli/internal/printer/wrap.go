package printer

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// Width is the column at which text is wrapped.
	Width = 100
	// minTextWidth keeps wrapped text readable after a long prefix.
	minTextWidth = 36
)

// Wrap returns prefix and text as whole lines, with the text kept to the right of the prefix. It prefers to break a
// line after a semicolon.
func Wrap(prefix, text string) string {
	width := max(minTextWidth, Width-length(prefix))
	lines := []string{""}
	for clause := range strings.SplitAfterSeq(Line(text), "; ") {
		pieces := []string{strings.TrimSpace(clause)}
		if length(pieces[0]) > width {
			pieces = strings.Fields(clause)
		}
		for _, piece := range pieces {
			switch last := &lines[len(lines)-1]; {
			case *last == "":
				*last = piece
			case length(*last)+1+length(piece) <= width:
				*last += " " + piece
			default:
				lines = append(lines, piece)
			}
		}
	}
	return strings.TrimRight(prefix+strings.Join(lines, "\n"+strings.Repeat(" ", length(prefix))), " ") + "\n"
}

// Line replaces control characters, so that text from a member or a user cannot break a line or control the terminal.
func Line(text string) string { return withoutControls(text, "") }

// Lines is Line for a text that has several lines, which may be indented.
func Lines(text string) string { return withoutControls(text, "\n\t") }

func withoutControls(text, allowed string) string {
	return strings.Map(func(r rune) rune {
		if (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) && !strings.ContainsRune(allowed, r) {
			return ' '
		}
		return r
	}, text)
}

func length(text string) int { return utf8.RuneCountInString(text) }
