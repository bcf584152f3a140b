package member

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"shoal.dev/shoal/federation/internal/mirror"
	"shoal.dev/shoal/federation/internal/observe"
	"shoal.dev/shoal/internal/failover"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// firstSyncLimit is how long plans wait for a member that answers, but is still being listed for the first time.
const firstSyncLimit = 2 * time.Minute

// Member holds one member's caches. They last through outages and changes of credentials.
type Member struct {
	Name    string
	Ledger  *observe.Ledger
	Objects *Objects

	fleet *Fleet
	token atomic.Pointer[string]

	// The rest is guarded by the fleet's lock.
	cluster *v1.MemberCluster
	config  *rest.Config
	stop    context.CancelFunc
	stopped chan struct{}
	health
}

// health is what contact with a member has shown.
type health struct {
	// connectingUntil is cleared by the first outcome, good or bad.
	connectingUntil time.Time
	pulse           failover.Pulse
	reason, message string
	clusterID       string
	version         string
	connection      *Connection
	// behind holds the caches that a plan needs and that are not up to date, each with its cause.
	behind map[string]error
}

// reconfigure restarts the member's loop, unless no more than the token has changed.
func (m *Member) reconfigure(config *rest.Config, problem error) {
	if config != nil {
		token := config.BearerToken
		m.token.Store(&token)
		config = rest.CopyConfig(config)
		config.BearerToken = ""
		if m.config != nil && reflect.DeepEqual(config, m.config) {
			return
		}
	}
	m.halt()
	m.config = config
	if config == nil {
		m.pulse.ProbedAt = time.Time{}
		m.conclude(v1.MemberBadCredentials, problem.Error())
		return
	}
	m.reason, m.message = v1.MemberSyncing, "connecting"

	ctx, stop := context.WithCancel(m.fleet.ctx)
	previous, stopped := m.stopped, make(chan struct{})
	m.stop, m.stopped = stop, stopped
	go func() {
		defer close(stopped)
		if previous != nil {
			<-previous // Two loops must not feed one cache.
		}
		m.run(ctx, m.reportingWrites(config))
	}()
}

func (m *Member) halt() {
	if m.stop != nil {
		m.stop()
	}
	m.connection = nil
}

func (m *Member) conclude(reason, message string) {
	m.reason, m.message, m.connectingUntil = reason, message, time.Time{}
}

// run makes one connection after another. Each starts with a full list, for a watch that was cut cannot say what it
// has missed, nor when it has caught up.
func (m *Member) run(ctx context.Context, config *rest.Config) {
	for ctx.Err() == nil {
		began := time.Now()
		if c, err := connect(ctx, config, &m.token); err != nil {
			m.fleet.update(ctx, func() { m.conclude(v1.MemberBadCredentials, "the kubeconfig cannot be used: "+err.Error()) })
		} else {
			m.attend(c)
		}
		m.pause(ctx, began)
	}
}

func (m *Member) pause(ctx context.Context, since time.Time) {
	select {
	case <-ctx.Done():
	case <-time.After(m.fleet.probeInterval() - time.Since(since)):
	}
}

// attend probes the member and keeps its caches filled, until it fails to answer or refuses the credentials.
func (m *Member) attend(c *Connection) {
	var mirrors sync.WaitGroup
	defer mirrors.Wait()
	defer c.close()
	for identified := false; c.ctx.Err() == nil; {
		began := time.Now()
		err := c.probe()
		if err == nil && !identified {
			identified = m.identify(c, began, &mirrors)
		} else if !m.recordProbe(c, began, err) {
			return
		}
		m.pause(c.ctx, began)
	}
}

func (m *Member) identify(c *Connection, began time.Time, mirrors *sync.WaitGroup) bool {
	clusterID, version, err := c.identify()
	m.fleet.update(c.ctx, func() {
		m.beat(began, true)
		if err != nil {
			m.conclude(unreadable(err))
			return
		}
		m.clusterID, m.version, m.connection = clusterID, version, c
		m.behind = map[string]error{Deployment: mirror.ErrListing, ReplicaSet: mirror.ErrListing,
			StatefulSet: mirror.ErrListing, "Pod": mirror.ErrListing}
		m.judgeCaches()
	})
	if err == nil {
		m.follow(c, mirrors)
	}
	return err == nil
}

// recordProbe reports whether the connection is worth keeping.
func (m *Member) recordProbe(c *Connection, began time.Time, err error) (keep bool) {
	reason, message := v1.MemberAnswering, ""
	if err != nil {
		reason, message = diagnose(err)
	}
	keep = reason == v1.MemberAnswering || reason == v1.MemberThrottled
	m.fleet.afterProbe(c.ctx, m, func() {
		m.beat(began, reason != v1.MemberUnreachable)
		switch {
		case err == nil:
			m.judgeCaches()
		case reason == v1.MemberUnreachable && m.reason == reason: // The first cause stays, so that status is quiet.
		default:
			m.conclude(reason, message)
		}
		if !keep {
			m.connection = nil
		}
	})
	return keep
}

func (m *Member) beat(began time.Time, answers bool) {
	if m.pulse.ProbedAt.IsZero() || m.pulse.Answers != answers {
		m.pulse.Since = began
	}
	m.pulse.ProbedAt, m.pulse.Answers = began, answers
}

func (m *Member) judgeCaches() {
	for _, kind := range []string{Deployment, ReplicaSet, StatefulSet, "Pod"} {
		if err := m.behind[kind]; err != nil && !errors.Is(err, mirror.ErrListing) {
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

func (m *Member) follow(c *Connection, mirrors *sync.WaitGroup) {
	needed := func(kind string) func(error) {
		return func(err error) {
			m.fleet.update(c.ctx, func() {
				if m.connection != c {
					return
				}
				if delete(m.behind, kind); err != nil {
					m.behind[kind] = err
				}
				m.judgeCaches()
			})
		}
	}
	apps, core, all := c.Kube.AppsV1(), c.Kube.CoreV1(), metav1.ListOptions{}
	mirrors.Go(func() {
		mirror.Follow(c.ctx, apps.Deployments(""), all, objectSink[*appsv1.Deployment]{m.Objects, Deployment}, needed(Deployment))
	})
	mirrors.Go(func() {
		mirror.Follow(c.ctx, apps.ReplicaSets(""), all, objectSink[*appsv1.ReplicaSet]{m.Objects, ReplicaSet}, needed(ReplicaSet))
	})
	mirrors.Go(func() {
		mirror.Follow(c.ctx, apps.StatefulSets(""), all, objectSink[*appsv1.StatefulSet]{m.Objects, StatefulSet}, needed(StatefulSet))
	})

	// Pods go last, so that the member does not count as read before its room has had the chance to be.
	var tried sync.WaitGroup
	followRoom(c, mirrors, &tried, core.Nodes(), m.Ledger.NodeSink())
	followRoom(c, mirrors, &tried, core.ResourceQuotas(""), m.Ledger.QuotaSink())
	followRoom(c, mirrors, &tried, core.LimitRanges(""), m.Ledger.LimitRangeSink())
	followRoom(c, mirrors, &tried, c.Kube.SchedulingV1().PriorityClasses(), m.Ledger.PriorityClassSink())
	followRoom(c, mirrors, &tried, c.Kube.NodeV1().RuntimeClasses(), m.Ledger.RuntimeClassSink())
	mirrors.Go(func() {
		tried.Wait()
		unfinished := metav1.ListOptions{FieldSelector: "status.phase!=Succeeded,status.phase!=Failed"}
		mirror.Follow(c.ctx, core.Pods(""), unfinished, m.Ledger.PodSink(), needed("Pod"))
	})
}

// followRoom mirrors a resource without which the member's room is unknown, but the member can still be used.
func followRoom[T, L runtime.Object](c *Connection, mirrors, tried *sync.WaitGroup, source mirror.Source[L], sink observe.Sink[T]) {
	tried.Add(1)
	mirrors.Go(func() {
		done := sync.OnceFunc(tried.Done)
		defer done()
		mirror.Follow(c.ctx, source, metav1.ListOptions{}, sink, func(err error) {
			if err != nil && !errors.Is(err, mirror.ErrListing) {
				_, message := diagnose(err)
				sink.Unreadable(message)
			}
			done()
		})
	})
}
