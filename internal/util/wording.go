// Package util holds the wording, the arithmetic of times and the addresses of proxies, which the controller and the
// commands share.
package util

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Pluralize writes a number with its noun, as in "1 replica" and "2 replicas".
func Pluralize[N int | int32](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return strconv.Itoa(int(n)) + " " + noun + "s"
}

// JoinList joins the first items with commas, and counts the rest.
func JoinList(items []string, most int) string { return abridged(items, most, ", ", " ") }

// JoinClauses is JoinList with semicolons, for items that may hold commas.
func JoinClauses(items []string, most int) string { return abridged(items, most, "; ", "; ") }

// JoinNonEmpty puts together, with semicolons, the parts of a message that are not empty.
func JoinNonEmpty(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}

func abridged(items []string, most int, separator, beforeRest string) string {
	if len(items) <= most {
		return strings.Join(items, separator)
	}
	return fmt.Sprintf("%s%sand %d more", strings.Join(items[:most], separator), beforeRest, len(items)-most)
}

// FormatOrdinals writes a range, as in "ordinal 3" and "ordinals 3-5".
func FormatOrdinals[N int | int32](first, count N) string {
	if count == 1 {
		return "ordinal " + strconv.Itoa(int(first))
	}
	return fmt.Sprintf("ordinals %d-%d", first, first+count-1)
}

// Truncate cuts off what goes beyond so many bytes, and marks the cut.
func Truncate(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}

// ConditionMessage cuts a message well below the 32,768 bytes above which the host refuses the whole status.
func ConditionMessage(text string) string { return Truncate(text, 10_000) }

// FormatTime writes a time in UTC, to the second.
func FormatTime(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 UTC") }
