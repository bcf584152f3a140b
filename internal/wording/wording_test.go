package wording_test

import (
	"testing"
	"time"

	"shoal.dev/shoal/internal/wording"
)

func TestWording(t *testing.T) {
	three := []string{"a", "b", "c"}
	for want, got := range map[string]string{
		"0 replicas":              wording.Count(0, "replica"),
		"1 replica":               wording.Count(int32(1), "replica"),
		"a, b, c":                 wording.List(three, 3),
		"a, b and 1 more":         wording.List(three, 2),
		"a; b; and 1 more":        wording.Clauses(three, 2),
		"ordinal 3":               wording.Ordinals(3, 1),
		"ordinals 3-5":            wording.Ordinals(3, 3),
		"zürich":                  wording.Shorten("zürich", 7),
		"z…":                      wording.Shorten("zürich", 2),
		"2030-01-02 02:04:05 UTC": wording.Time(time.Date(2030, 1, 2, 3, 4, 5, 6, time.FixedZone("", 3600))),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
