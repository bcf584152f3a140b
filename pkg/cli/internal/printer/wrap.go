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
	for clause := range strings.SplitAfterSeq(sanitize(text), "; ") {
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

// sanitize replaces control characters, so that a message from a member cannot break a line or control the terminal.
func sanitize(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}

func length(text string) int { return utf8.RuneCountInString(text) }
