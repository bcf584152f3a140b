package job

import (
	"errors"
	"fmt"
	"maps"
	"sync"

	batchv1 "k8s.io/api/batch/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/federation/internal/cluster"
	"shoal.dev/shoal/federation/internal/cluster/reflector"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// copyIndex knows which members have a copy of which of this host's Jobs.
type copyIndex struct {
	copyChanged func(job types.NamespacedName)
	// watchChanged is called when a member's watch begins or ceases to work.
	watchChanged func()

	mu      sync.Mutex
	members map[string]*memberCopies
}

// memberCopies is the sink of one member's watch. The index's lock guards it.
type memberCopies struct {
	index      *copyIndex
	reflector  *reflector.Reflector
	connection *cluster.Connection
	// err is nil while the watch works.
	err error
	// jobs holds, by the name of each copy, that of its Job.
	jobs map[types.NamespacedName]types.NamespacedName
	// unseen holds, during a list, the copies that it has not shown yet.
	unseen map[types.NamespacedName]types.NamespacedName
}

// errNotListed is a watch's state on a new connection, until it has caught up or has failed to.
var errNotListed = errors.New("its Jobs are being listed")

func newCopyIndex(copyChanged func(types.NamespacedName), watchChanged func()) *copyIndex {
	return &copyIndex{copyChanged: copyChanged, watchChanged: watchChanged, members: map[string]*memberCopies{}}
}

// follow keeps a member's watch on its present connection.
func (x *copyIndex) follow(fleet *cluster.Fleet, member, hostID string) {
	x.mu.Lock()
	defer x.mu.Unlock()
	view, joined := fleet.View(member)
	m, connection := x.members[member], view.Connection
	if !joined {
		delete(x.members, member)
	}
	if connection == nil {
		return
	}
	if m == nil || m.connection.ClusterID != connection.ClusterID {
		m = &memberCopies{index: x, jobs: map[types.NamespacedName]types.NamespacedName{}}
		m.reflector, x.members[member] = reflector.New(m), m
	}
	for _, job := range m.jobs {
		x.copyChanged(job) // A copy that could not be removed may be removable now.
	}
	if m.connection != connection {
		m.connection, m.err = connection, errNotListed
		go m.reflector.Run(connection.Context(), sourceOf(connection, hostID), func(err error) { m.report(connection, err) })
	}
}

func sourceOf(connection *cluster.Connection, hostID string) reflector.Source {
	return reflector.FilteredSourceOf(connection.Kube.BatchV1().Jobs(metav1.NamespaceAll), func(options *metav1.ListOptions) {
		options.LabelSelector = v1.LabelJobHost + "=" + hostID
	})
}

// has reports whether the member has a copy of that name. The error says why that cannot be known.
func (x *copyIndex) has(view *cluster.View, copyName types.NamespacedName) (bool, error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	m := x.members[view.Name]
	if m == nil || m.connection != view.Connection {
		return false, errNotListed
	}
	_, found := m.jobs[copyName]
	return found, m.err
}

func (x *copyIndex) jobOf(member string, copyName types.NamespacedName) (job types.NamespacedName, found bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if m := x.members[member]; m != nil {
		job, found = m.jobs[copyName]
	}
	return job, found
}

func (m *memberCopies) report(connection *cluster.Connection, err error) {
	m.index.mu.Lock()
	defer m.index.mu.Unlock()
	if m.connection != connection || errors.Is(err, reflector.ErrListing) || fmt.Sprint(err) == fmt.Sprint(m.err) {
		return
	}
	m.err = err
	m.index.watchChanged()
	for _, job := range m.jobs {
		m.index.copyChanged(job)
	}
}

func (m *memberCopies) Put(c *batchv1.Job) {
	m.index.mu.Lock()
	defer m.index.mu.Unlock()
	if name := c.Annotations[v1.AnnotationJobName]; name != "" {
		key, job := client.ObjectKeyFromObject(c), types.NamespacedName{Namespace: c.Namespace, Name: name}
		m.jobs[key] = job
		delete(m.unseen, key)
		m.index.copyChanged(job)
	}
}

func (m *memberCopies) Remove(c *batchv1.Job) {
	m.index.mu.Lock()
	defer m.index.mu.Unlock()
	m.remove(client.ObjectKeyFromObject(c))
}

func (m *memberCopies) remove(copyName types.NamespacedName) {
	if job, found := m.jobs[copyName]; found {
		delete(m.jobs, copyName)
		m.index.copyChanged(job)
	}
}

func (m *memberCopies) Relist() (done func()) {
	m.index.mu.Lock()
	defer m.index.mu.Unlock()
	m.unseen = maps.Clone(m.jobs)
	return func() {
		m.index.mu.Lock()
		defer m.index.mu.Unlock()
		for copyName := range m.unseen {
			m.remove(copyName)
		}
	}
}
