package member

import (
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"shoal.dev/shoal/federation/internal/observe"
)

// The watch and the replies to Shoal's own writes race. Whichever comes first, the cache must hold the newest.
func TestObjectsKeepTheNewest(t *testing.T) {
	type sink = objectSink[*appsv1.Deployment]
	at := func(uid types.UID, version string) *appsv1.Deployment {
		return &appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Name: "web", UID: uid, ResourceVersion: version}}
	}
	key := KeyOf(at("", ""))
	for name, test := range map[string]struct {
		happen func(sink)
		want   string
	}{
		"an event from before a reply": {func(s sink) { s.Learn(key, Digest(at("x", "10"))); s.Put(at("x", "9")) }, "10"},
		"a reply after a later event":  {func(s sink) { s.Put(at("x", "11")); s.Learn(key, Digest(at("x", "10"))) }, "11"},
		"a reply after the deletion":   {func(s sink) { s.Remove(at("x", "11")); s.Learn(key, Digest(at("x", "10"))) }, ""},
		"an event from before Shoal's deletion": {func(s sink) {
			s.Put(at("x", "8"))
			s.LearnGone(key, "x")
			s.Put(at("x", "9"))
		}, ""},
		"the deletion of a predecessor": {func(s sink) { s.Learn(key, Digest(at("y", "12"))); s.Remove(at("x", "11")) }, "12"},
		"a list of a restored member": {func(s sink) {
			s.Put(at("x", "90"))
			done := s.Relist()
			s.Put(at("x", "5"))
			done()
		}, "5"},
		"a list without the object": {func(s sink) { s.Put(at("x", "9")); s.Relist()() }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := sink{newObjects(func(observe.Owner, *Object) {}), Deployment}
			test.happen(s)
			got := ""
			if object := s.Get(key); object != nil {
				got = object.ResourceVersion
			}
			if got != test.want {
				t.Errorf("the cache holds version %q, want %q", got, test.want)
			}
		})
	}
}
