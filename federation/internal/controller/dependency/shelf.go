package dependency

import (
	"context"
	"errors"
	"sync"
	"unique"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"shoal.dev/shoal/federation/internal/cluster/reflector"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// state is what matters of an object in a member. It is zero where there is none, and does not change with the status.
type state struct {
	uid               types.UID
	managed, deleting bool
	// controlled is true when a controller in the member owns the object.
	controlled bool
	// spared is true when an orphaned copy uses the object.
	spared bool
	marks
	// fields is the set that Shoal owns, in the form of managedFields.
	fields unique.Handle[string]
}

func (s state) exists() bool { return s.uid != "" }

func (s state) markedBy(host string) bool { return s.managed && s.host == host }

func stateOf(object metav1.Object) state {
	s := state{
		uid:        object.GetUID(),
		managed:    object.GetLabels()[v1.LabelManaged] == "true",
		deleting:   object.GetDeletionTimestamp() != nil,
		controlled: metav1.GetControllerOfNoCopy(object) != nil,
		fields:     unique.Make(""),
	}
	if !s.managed {
		return s
	}
	annotations := object.GetAnnotations()
	s.spared = annotations[v1.AnnotationOrphan] == "true"
	s.marks = marks{
		host:         unique.Make(annotations[v1.AnnotationHostCluster]).Value(),
		intent:       annotations[v1.AnnotationIntent],
		overriddenBy: annotations[v1.AnnotationOverriddenBy],
		included:     annotations[v1.AnnotationIncluded] == "true",
	}
	for _, entry := range object.GetManagedFields() {
		if entry.Manager == v1.FieldManager && entry.Operation == metav1.ManagedFieldsOperationApply && entry.FieldsV1 != nil {
			s.fields = unique.Make(string(entry.FieldsV1.GetRawBytes()))
		}
	}
	return s
}

// shelf follows the metadata of one kind in one namespace of a member, for as long as one connection lasts.
type shelf struct {
	close context.CancelFunc
	// changed is told the name of an object, or nothing when the answer for any may have changed.
	changed func(name string)

	mu      sync.Mutex
	objects map[string]state
	// unseen holds, during a list, the objects that it has not shown yet.
	unseen map[string]bool
	listed bool
	err    error
}

// errNotListed is a shelf's answer until its first list has ended, one way or the other.
var errNotListed = errors.New("not listed yet")

func openShelf(ctx context.Context, source reflector.Source[*metav1.PartialObjectMetadataList], changed func(name string)) *shelf {
	s := &shelf{changed: changed, objects: map[string]state{}, err: errNotListed}
	ctx, s.close = context.WithCancel(ctx)
	go reflector.Run(ctx, source, metav1.ListOptions{}, s, s.report)
	return s
}

// get answers from the last list while a watch is broken, so that an outage does not read as a loss.
func (s *shelf) get(name string) (state, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.listed {
		return state{}, s.err
	}
	return s.objects[name], nil
}

// find returns the names of the objects for which keep is true.
func (s *shelf) find(keep func(state) bool) (names []string, listed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, object := range s.objects {
		if keep(object) {
			names = append(names, name)
		}
	}
	return names, s.listed
}

// failed is true when the first list has been tried, in vain.
func (s *shelf) failed() bool {
	_, err := s.get("")
	return err != nil && !errors.Is(err, errNotListed)
}

// forget takes the news of Shoal's own deletion ahead of the watch.
func (s *shelf) forget(name string, uid types.UID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.objects[name].uid == uid {
		delete(s.objects, name)
	}
}

func (s *shelf) report(err error) {
	if errors.Is(err, reflector.ErrListing) {
		return
	}
	s.mu.Lock()
	news := !s.listed && (err == nil || err.Error() != s.err.Error())
	s.listed = s.listed || err == nil
	s.err = err
	s.mu.Unlock()
	if news {
		s.changed("")
	}
}

func (s *shelf) Put(object *metav1.PartialObjectMetadata) { s.set(object.Name, stateOf(object)) }

func (s *shelf) Remove(object *metav1.PartialObjectMetadata) { s.set(object.Name, state{}) }

func (s *shelf) set(name string, object state) {
	s.mu.Lock()
	news := s.listed && (s.objects[name] != object || !object.exists())
	delete(s.unseen, name)
	if object.exists() {
		s.objects[name] = object
	} else {
		delete(s.objects, name)
	}
	s.mu.Unlock()
	if news {
		s.changed(name)
	}
}

func (s *shelf) Relist() (done func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	unseen := make(map[string]bool, len(s.objects))
	for name := range s.objects {
		unseen[name] = true
	}
	s.unseen = unseen
	return func() {
		for name := range unseen {
			s.set(name, state{})
		}
	}
}
