package util_test

import (
	"testing"
	"time"

	"shoal.dev/shoal/internal/util"
)

func TestWording(t *testing.T) {
	three := []string{"a", "b", "c"}
	for want, got := range map[string]string{
		"0 replicas":              util.Pluralize(0, "replica"),
		"1 replica":               util.Pluralize(int32(1), "replica"),
		"a, b, c":                 util.JoinList(three, 3),
		"a, b and 1 more":         util.JoinList(three, 2),
		"a; b; and 1 more":        util.JoinClauses(three, 2),
		"ordinal 3":               util.FormatOrdinals(3, 1),
		"ordinals 3-5":            util.FormatOrdinals(3, 3),
		"zürich":                  util.Truncate("zürich", 7),
		"z…":                      util.Truncate("zürich", 2),
		"2030-01-02 02:04:05 UTC": util.FormatTime(time.Date(2030, 1, 2, 3, 4, 5, 6, time.FixedZone("", 3600))),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
