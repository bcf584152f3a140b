package cluster

import (
	"context"
	"errors"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/client-go/rest"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/internal/protocol"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// firstSyncLimit is how long plans wait for a member that answers, but is still being listed for the first time.
const firstSyncLimit = 2 * time.Minute

// Member holds one member's caches. They last through outages and changes of credentials.
type Member struct {
	Name     string
	Capacity *capacity.Cache
	Objects  *Objects

	fleet *Fleet
	token atomic.Pointer[string]
	// refusedSince is when the present run of refused probes began. It belongs to the member's loop.
	refusedSince time.Time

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
	pulse           protocol.ProbeResult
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
	m.refusedSince = time.Time{}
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
		err := m.checkedProbe(c)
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
		m.awaitCaches()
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
		if errors.As(err, &startingError{}) {
			// It neither ends an outage nor begins one. The clocks also hold an outage from before a restart.
			m.beat(began, m.pulse.Clocks.SilentSince == nil)
		} else {
			m.beat(began, reason != v1.MemberUnreachable)
		}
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
