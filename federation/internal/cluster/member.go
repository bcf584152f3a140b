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

// firstSyncTimeout is how long plans wait for a member that answers, but is still being listed for the first time.
const firstSyncTimeout = 2 * time.Minute

// Member holds one member's caches. They last through outages and changes of credentials.
type Member struct {
	Name     string
	Capacity *capacity.Cache
	Objects  *Objects

	fleet *Fleet
	token atomic.Pointer[string]
	// refusedSince is when the current series of refused probes began. Only the member's loop uses it.
	refusedSince time.Time

	// The rest is guarded by the fleet's lock.
	cluster *v1.MemberCluster
	config  *rest.Config
	stop    context.CancelFunc
	stopped chan struct{}
	health
}

// health is what probes and reads have shown of a member.
type health struct {
	// connectingUntil is cleared by the first outcome, good or bad.
	connectingUntil time.Time
	lastProbe       protocol.ProbeResult
	reason, message string
	clusterID       string
	version         string
	connection      *Connection
	// unsynced holds the required kinds whose caches are out of date, each with the cause.
	unsynced map[string]error
}

// reconfigure restarts the member's loop, unless only the token has changed.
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
	m.disconnect()
	m.config = config
	if config == nil {
		m.lastProbe.ProbedAt = time.Time{}
		m.setReason(v1.MemberBadCredentials, problem.Error())
		return
	}
	m.reason, m.message = v1.MemberSyncing, "connecting"

	ctx, stop := context.WithCancel(m.fleet.ctx)
	previous, stopped := m.stopped, make(chan struct{})
	m.stop, m.stopped = stop, stopped
	go func() {
		defer close(stopped)
		if previous != nil {
			<-previous // Two loops must not write to the same caches.
		}
		m.run(ctx, m.reportingWrites(config))
	}()
}

func (m *Member) disconnect() {
	if m.stop != nil {
		m.stop()
	}
	m.connection = nil
}

func (m *Member) setReason(reason, message string) {
	m.reason, m.message, m.connectingUntil = reason, message, time.Time{}
}

// run makes one connection after another. Each starts with a full list, because a watch that was interrupted cannot
// tell when it has caught up.
func (m *Member) run(ctx context.Context, config *rest.Config) {
	m.refusedSince = time.Time{}
	for ctx.Err() == nil {
		began := time.Now()
		if c, err := connect(ctx, config, &m.token); err != nil {
			m.fleet.update(ctx, func() { m.setReason(v1.MemberBadCredentials, "the kubeconfig cannot be used: "+err.Error()) })
		} else {
			m.runConnection(c)
		}
		m.waitForNextProbe(ctx, began)
	}
}

func (m *Member) waitForNextProbe(ctx context.Context, since time.Time) {
	select {
	case <-ctx.Done():
	case <-time.After(m.fleet.probeInterval() - time.Since(since)):
	}
}

// runConnection probes the member and keeps its caches filled, until it fails to answer or refuses the credentials.
func (m *Member) runConnection(c *Connection) {
	var reflectors sync.WaitGroup
	defer reflectors.Wait()
	defer c.close()
	for identified := false; c.ctx.Err() == nil; {
		began := time.Now()
		err := m.checkedProbe(c)
		if err == nil && !identified {
			identified = m.identify(c, began, &reflectors)
		} else if !m.recordProbe(c, began, err) {
			return
		}
		m.waitForNextProbe(c.ctx, began)
	}
}

func (m *Member) identify(c *Connection, began time.Time, reflectors *sync.WaitGroup) bool {
	clusterID, version, err := c.identify()
	m.fleet.update(c.ctx, func() {
		m.setProbeResult(began, true)
		if err != nil {
			m.setReason(diagnoseRead(err))
			return
		}
		m.clusterID, m.version, m.connection = clusterID, version, c
		m.markCachesUnsynced()
	})
	if err == nil {
		m.startReflectors(c, reflectors)
	}
	return err == nil
}

// recordProbe updates the member's health, and reports whether to keep the connection.
func (m *Member) recordProbe(c *Connection, began time.Time, err error) (keep bool) {
	reason, message := v1.MemberAnswering, ""
	if err != nil {
		reason, message = diagnose(err)
	}
	keep = reason == v1.MemberAnswering || reason == v1.MemberThrottled
	m.fleet.afterProbe(c.ctx, m, func() {
		if errors.As(err, &startingError{}) {
			// A starting server neither ends an outage nor begins one. The clocks tell which state the member was in,
			// even if the controller has restarted since.
			m.setProbeResult(began, m.lastProbe.Clocks.SilentSince == nil)
		} else {
			m.setProbeResult(began, reason != v1.MemberUnreachable)
		}
		switch {
		case err == nil:
			m.updateReadiness()
		case reason == v1.MemberUnreachable && m.reason == reason: // The first cause stays, so that the status does not churn.
		default:
			m.setReason(reason, message)
		}
		if !keep {
			m.connection = nil
		}
	})
	return keep
}

func (m *Member) setProbeResult(began time.Time, answers bool) {
	if m.lastProbe.ProbedAt.IsZero() || m.lastProbe.Answers != answers {
		m.lastProbe.Since = began
	}
	m.lastProbe.ProbedAt, m.lastProbe.Answers = began, answers
}
