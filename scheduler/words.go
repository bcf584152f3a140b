package scheduler

import (
	"slices"
	"strings"

	"shoal.dev/shoal/internal/util"
)

// These keep members' words, and a large fleet, from swelling the status.
const (
	longestMessage = 600
	longestList    = 8
)

func shorten(message string) string { return util.Truncate(message, longestMessage) }

// joined puts together the parts of a message that are not empty.
func joined(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}
