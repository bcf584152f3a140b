package cluster

import (
	"errors"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/federation/internal/cluster/reflector"
	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const pod = "Pod"

// neededKinds are those without which a member cannot be planned for.
var neededKinds = []string{kinds.Deployment, kinds.ReplicaSet, kinds.StatefulSet, pod}

// awaitCaches takes every cache as behind, until its mirror reports otherwise.
func (m *Member) awaitCaches() {
	m.behind = map[string]error{}
	for _, kind := range neededKinds {
		m.behind[kind] = reflector.ErrListing
	}
	m.judgeCaches()
}

func (m *Member) judgeCaches() {
	for _, kind := range neededKinds {
		if err := m.behind[kind]; err != nil && !errors.Is(err, reflector.ErrListing) {
			m.conclude(unreadable(err))
			return
		}
	}
	if len(m.behind) == 0 {
		m.conclude(v1.MemberAnswering, "")
		return
	}
	m.reason, m.message = v1.MemberSyncing, "listing its objects"
	if time.Now().After(m.connectingUntil) {
		m.connectingUntil = time.Time{}
	}
}

// unreadable is diagnose for a member whose probe succeeds, and so is not dead.
func unreadable(err error) (reason, message string) {
	if reason, message = diagnose(err); reason == v1.MemberUnreachable {
		return v1.MemberSyncing, "it is up, but its objects cannot be read: " + message
	}
	return reason, message
}

// follow starts the mirrors that fill the caches for as long as the connection lasts.
func (m *Member) follow(c *Connection, mirrors *sync.WaitGroup) {
	needed := func(kind string) func(error) {
		return func(err error) {
			m.fleet.update(c.ctx, func() {
				if m.connection != c {
					return
				}
				if err != nil {
					m.behind[kind] = err
				} else {
					delete(m.behind, kind)
				}
				m.judgeCaches()
			})
		}
	}
	apps, core, all := c.Kube.AppsV1(), c.Kube.CoreV1(), metav1.ListOptions{}
	mirrors.Go(func() {
		reflector.Run(c.ctx, apps.Deployments(""), all, objectSink[*appsv1.Deployment]{m.Objects, kinds.Deployment}, needed(kinds.Deployment))
	})
	mirrors.Go(func() {
		reflector.Run(c.ctx, apps.ReplicaSets(""), all, objectSink[*appsv1.ReplicaSet]{m.Objects, kinds.ReplicaSet}, needed(kinds.ReplicaSet))
	})
	mirrors.Go(func() {
		reflector.Run(c.ctx, apps.StatefulSets(""), all, objectSink[*appsv1.StatefulSet]{m.Objects, kinds.StatefulSet}, needed(kinds.StatefulSet))
	})

	// Pods go last, so that the member does not count as read before its room has had the chance to be.
	var tried sync.WaitGroup
	followRoom(c, mirrors, &tried, core.Nodes(), m.Capacity.NodeSink())
	followRoom(c, mirrors, &tried, core.ResourceQuotas(""), m.Capacity.QuotaSink())
	followRoom(c, mirrors, &tried, core.LimitRanges(""), m.Capacity.LimitRangeSink())
	followRoom(c, mirrors, &tried, c.Kube.SchedulingV1().PriorityClasses(), m.Capacity.PriorityClassSink())
	followRoom(c, mirrors, &tried, c.Kube.NodeV1().RuntimeClasses(), m.Capacity.RuntimeClassSink())
	followWarnings(c, mirrors, &tried, m.Capacity.WarningSink())
	mirrors.Go(func() {
		tried.Wait()
		// Only a Failed pod says that a kubelet has rejected it.
		reflector.Run(c.ctx, core.Pods(""), metav1.ListOptions{FieldSelector: "status.phase!=Succeeded"}, m.Capacity.PodSink(), needed(pod))
	})
}

// followWarnings mirrors the events that say why pods are not Ready. They only add words to a status, so the member
// waits for them just long enough that a restart does not take those words out and put them back.
func followWarnings(c *Connection, mirrors, tried *sync.WaitGroup, sink capacity.Sink[*corev1.Event]) {
	tried.Add(1)
	done := sync.OnceFunc(tried.Done)
	time.AfterFunc(time.Second, done)
	mirrors.Go(func() {
		aboutPods := metav1.ListOptions{FieldSelector: "type=Warning,involvedObject.kind=Pod"}
		reflector.Run(c.ctx, c.Kube.CoreV1().Events(""), aboutPods, sink, func(err error) {
			if apierrors.IsForbidden(err) {
				sink.Unreadable("run shoal join again to grant that right")
			}
			done()
		})
	})
}

// followRoom mirrors a resource without which the member's room is unknown, but the member can still be used.
func followRoom[T, L runtime.Object](c *Connection, mirrors, tried *sync.WaitGroup, source reflector.Source[L], sink capacity.Sink[T]) {
	tried.Add(1)
	mirrors.Go(func() {
		done := sync.OnceFunc(tried.Done)
		defer done()
		reflector.Run(c.ctx, source, metav1.ListOptions{}, sink, func(err error) {
			if err != nil && !errors.Is(err, reflector.ErrListing) {
				_, message := diagnose(err)
				sink.Unreadable(message)
			}
			done()
		})
	})
}
