package migration

import (
	"context"
	"time"

	"shoal.dev/shoal/internal/kinds/reader"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// passTimeout bounds one pass's calls to a member.
const passTimeout = 15 * time.Second

func (r *reconciler) movePod(ctx context.Context, m *v1.Migration) (decision, error) {
	r.watches.followMember(m)
	name, undoing := m.Spec.From.Cluster, m.Status.Failure != nil
	view, joined := r.fleet.View(name)
	if !joined {
		if undoing {
			return do().end(putBack, "%s is no longer a member, so it may still have %s", name, traces(m)), nil
		}
		if _, err := getMember(ctx, r.live, name); err != nil {
			return decision{}, err
		}
		return waitFor("a connection to %s", name), nil
	}
	switch closed := closedTo(view.Cluster, m.Namespace); {
	case closed != nil && !undoing:
		return decision{}, closed
	case closed != nil:
		return decision{verdict: wait, message: closed.message}, nil
	case view.Connection == nil:
		return waitFor("%s: %s", name, view.Problem), nil
	}
	release := r.slots.take(name)
	if release == nil {
		return decision{verdict: wait, wake: 50 * time.Millisecond}, nil
	}
	defer release()

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(view.Connection.Context(), cancel)()
	site := site{view.Connection.Kube, m.Namespace}
	if !undoing && hasStep(m, stepChecked) && m.Spec.Checkpoint && !hasStep(m, stepCheckpointed) {
		return site.checkpoint(ctx, m)
	}
	ctx, cancel = context.WithTimeout(ctx, passTimeout)
	defer cancel()
	if !hasStep(m, stepChecked) {
		return r.startPod(ctx, m, view.Cluster, site)
	}
	d, err := r.continuePod(ctx, m, site)
	if err == nil && d.verdict == wait {
		r.watches.follow(m, view.Connection, thePods)
		r.watches.follow(m, view.Connection, d.awaits)
	}
	return d, err
}

func (r *reconciler) startPod(ctx context.Context, m *v1.Migration, cluster *v1.MemberCluster, site site) (decision, error) {
	found, err := site.identify(ctx, r.live, m, cluster)
	if err != nil {
		return decision{}, err
	}
	// The node is judged only once those ahead have changed it.
	m.Status.Subject = found.subject
	queued, err := awaitTurn(ctx, r.host, m)
	if err != nil {
		return decision{}, err
	}
	if queued != nil {
		return *queued, nil
	}
	m.Status.Pod = &found.move
	return site.check(ctx, m, found)
}

func (r *reconciler) continuePod(ctx context.Context, m *v1.Migration, site site) (decision, error) {
	if ref := m.Status.Pod.Workload; ref != nil && m.Status.Failure == nil {
		w, err := reader.GetWorkload(ctx, r.host, m.Namespace, *ref)
		if err != nil {
			return decision{}, err
		}
		if w != nil && handsOff(w) != nil {
			return decision{}, handsOff(w)
		}
	}
	s, err := site.read(ctx, m)
	if err != nil {
		return decision{}, err
	}
	if s.uninstalling, err = r.uninstalling(ctx, m); err != nil {
		return decision{}, err
	}
	d, move := nextForPod(m, s, time.Now())
	for _, w := range d.writes {
		if err := w.send(ctx, site); err != nil {
			return decision{}, failIfRefused(err, m)
		}
	}
	m.Status.Pod = &move
	return d, nil
}
