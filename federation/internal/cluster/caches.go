package cluster

import (
	"context"
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/federation/internal/cluster/reflector"
	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const podKind = "Pod"

// requiredKinds are the kinds that must be in sync before the member counts as Answering.
var requiredKinds = func() (names []string) {
	for _, kind := range kinds.All {
		names = append(names, kind.NativeName)
	}
	return append(names, podKind)
}()

// nativeSource lists and watches any native kind as typed objects.
type nativeSource struct{ *cache.ListWatch }

func (s nativeSource) List(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	return s.ListWithContext(ctx, options)
}

func (s nativeSource) Watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	return s.WatchWithContext(ctx, options)
}

// markCachesUnsynced marks every required cache as out of sync, until its reflector reports otherwise.
func (m *Member) markCachesUnsynced() {
	m.unsynced = map[string]error{}
	for _, kind := range requiredKinds {
		m.unsynced[kind] = reflector.ErrListing
	}
	m.updateReadiness()
}

// updateReadiness sets the reason of the Ready condition from the state of the required caches.
func (m *Member) updateReadiness() {
	for _, kind := range requiredKinds {
		if err := m.unsynced[kind]; err != nil && !errors.Is(err, reflector.ErrListing) {
			m.setReason(diagnoseRead(err))
			return
		}
	}
	if len(m.unsynced) == 0 {
		m.setReason(v1.MemberAnswering, "")
		return
	}
	m.reason, m.message = v1.MemberSyncing, "listing its objects"
	if time.Now().After(m.connectingUntil) {
		m.connectingUntil = time.Time{}
	}
}

// diagnoseRead is diagnose for a member whose probe succeeds. Such a member is never Unreachable.
func diagnoseRead(err error) (reason, message string) {
	if reason, message = diagnose(err); reason == v1.MemberUnreachable {
		return v1.MemberSyncing, "it is up, but its objects cannot be read: " + message
	}
	return reason, message
}

// startReflectors fills the caches for as long as the connection lasts.
func (m *Member) startReflectors(c *Connection, reflectors *sync.WaitGroup) {
	reportFor := func(kind string) func(error) {
		return func(err error) {
			m.fleet.update(c.ctx, func() {
				if m.connection != c {
					return
				}
				if err != nil {
					m.unsynced[kind] = err
				} else {
					delete(m.unsynced, kind)
				}
				m.updateReadiness()
			})
		}
	}
	for _, kind := range kinds.All {
		source := nativeSource{cache.NewListWatchFromClient(c.Kube.AppsV1().RESTClient(), kind.NativeResource().Resource, "", fields.Everything())}
		reflectors.Go(func() {
			reflector.Run(c.ctx, source, metav1.ListOptions{}, objectSink{m.Objects, kind}, reportFor(kind.NativeName))
		})
	}
	core := c.Kube.CoreV1()

	// Pods go last, so that the member does not become Answering before its capacity has been listed or has failed to be.
	var attempted sync.WaitGroup
	startCapacityReflector(c, reflectors, &attempted, core.Nodes(), m.Capacity.NodeSink())
	startCapacityReflector(c, reflectors, &attempted, core.ResourceQuotas(""), m.Capacity.QuotaSink())
	startCapacityReflector(c, reflectors, &attempted, core.LimitRanges(""), m.Capacity.LimitRangeSink())
	startCapacityReflector(c, reflectors, &attempted, c.Kube.SchedulingV1().PriorityClasses(), m.Capacity.PriorityClassSink())
	startCapacityReflector(c, reflectors, &attempted, c.Kube.NodeV1().RuntimeClasses(), m.Capacity.RuntimeClassSink())
	startWarningReflector(c, reflectors, &attempted, m.Capacity.WarningSink())
	reflectors.Go(func() {
		attempted.Wait()
		// Only a Failed pod says that a kubelet has rejected it.
		reflector.Run(c.ctx, core.Pods(""), metav1.ListOptions{FieldSelector: "status.phase!=Succeeded"}, m.Capacity.PodSink(), reportFor(podKind))
	})
}

// startWarningReflector watches the events that say why pods are not Ready. They only add detail to status messages, so
// the member waits for them for at most a second. That keeps those messages from changing when the controller restarts.
func startWarningReflector(c *Connection, reflectors, attempted *sync.WaitGroup, sink capacity.Sink[*corev1.Event]) {
	attempted.Add(1)
	done := sync.OnceFunc(attempted.Done)
	time.AfterFunc(time.Second, done)
	reflectors.Go(func() {
		aboutPods := metav1.ListOptions{FieldSelector: "type=Warning,involvedObject.kind=Pod"}
		reflector.Run(c.ctx, c.Kube.CoreV1().Events(""), aboutPods, sink, func(err error) {
			if apierrors.IsForbidden(err) {
				sink.Unreadable("run shoal join again to grant that right")
			}
			done()
		})
	})
}

// startCapacityReflector watches a resource that capacity depends on. If it cannot be read, the member's room is unknown,
// but the member can still be used.
func startCapacityReflector[T, L runtime.Object](c *Connection, reflectors, attempted *sync.WaitGroup, source reflector.Source[L], sink capacity.Sink[T]) {
	attempted.Add(1)
	reflectors.Go(func() {
		done := sync.OnceFunc(attempted.Done)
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
