package protocol

import (
	"testing"

	"k8s.io/apimachinery/pkg/types"
)

// The watch and the replies to Shoal's own writes race. Whichever comes first, the cache must hold the newest.
func TestCacheKeepsTheNewest(t *testing.T) {
	type event func(*Cache[string])
	at := func(uid types.UID, version string) *Object { return &Object{UID: uid, ResourceVersion: version} }
	watched := func(uid types.UID, version string) event {
		return func(c *Cache[string]) { c.Put("web", at(uid, version)) }
	}
	removed := func(uid types.UID, version string) event {
		return func(c *Cache[string]) { c.Remove("web", uid, version) }
	}
	replied := func(object *Object) event {
		return func(c *Cache[string]) {
			c.RecordWrite("web", Condition{From: at("x", "8")}, Result{Observed: true, Object: object})
		}
	}
	unanswered := func(c *Cache[string]) { c.RecordWrite("web", Condition{From: at("x", "8")}, Result{Outcome: Unknown}) }
	listed := func(objects ...event) event {
		return func(c *Cache[string]) {
			done := c.Relist()
			for _, put := range objects {
				put(c)
			}
			done()
		}
	}
	for name, test := range map[string]struct {
		events []event
		want   string
	}{
		"an event from before a reply":          {[]event{watched("x", "8"), replied(at("x", "10")), watched("x", "9")}, "10"},
		"a reply after an empty list":           {[]event{watched("x", "8"), listed(), replied(at("x", "10"))}, ""},
		"a reply after a later event":           {[]event{watched("x", "11"), replied(at("x", "10"))}, "11"},
		"a reply after the deletion":            {[]event{removed("x", "11"), replied(at("x", "10"))}, ""},
		"an event from before Shoal's deletion": {[]event{watched("x", "8"), replied(nil), watched("x", "9")}, ""},
		"a write without an answer":             {[]event{watched("x", "8"), unanswered}, "8"},
		"the deletion of a predecessor":         {[]event{replied(at("y", "12")), removed("x", "11")}, "12"},
		"a list of a restored member":           {[]event{watched("x", "90"), listed(watched("x", "5"))}, "5"},
		"a list without the object":             {[]event{watched("x", "9"), listed()}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			var c Cache[string]
			for _, happen := range test.events {
				happen(&c)
			}
			got := ""
			if object := c.Get("web"); object != nil {
				got = object.ResourceVersion
			}
			if got != test.want {
				t.Errorf("the cache holds version %q, want %q", got, test.want)
			}
		})
	}
}
