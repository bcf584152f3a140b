package migration

import (
	"context"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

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
	if queued, err := r.queue(ctx, r.host, m); err != nil {
		return decision{}, err
	} else if queued != nil {
		return *queued, nil
	}
	m.Status.Pod = &found.move
	return site.check(ctx, m, found)
}

func (r *reconciler) continuePod(ctx context.Context, m *v1.Migration, site site) (decision, error) {
	if ref := m.Status.Pod.Workload; ref != nil && m.Status.Failure == nil {
		if w, err := getWorkload(ctx, r.host, m.Namespace, *ref); err != nil {
			return decision{}, err
		} else if w != nil && handsOff(w) != nil {
			return decision{}, handsOff(w)
		}
	}
	s, err := site.read(ctx, m)
	if err == nil {
		s.uninstalling, err = r.uninstalling(ctx, m)
	}
	if err != nil {
		return decision{}, err
	}
	d, move := nextForPod(m, s, time.Now())
	for _, w := range d.writes {
		if err := w.send(ctx, site); err != nil {
			return decision{}, judge(err, m)
		}
	}
	m.Status.Pod = &move
	return d, nil
}

// boundUndo keeps a failed move from waiting for ever to put things back.
func (r *reconciler) boundUndo(m *v1.Migration, d decision) decision {
	if m.Spec.Workload != nil {
		return d
	}
	view, _ := r.fleet.View(m.Spec.From.Cluster)
	usable := view.Member != nil && closedTo(view.Cluster, m.Namespace) == nil && (view.Connection != nil || view.Reason == v1.MemberSyncing)
	d, m.Status.Leftovers = boundPodUndo(m, d, usable, time.Now())
	return d
}

// boundPodUndo lets a move fail without having put things back, and returns what is left. Only a deleted Migration
// stops trying.
func boundPodUndo(m *v1.Migration, d decision, memberUsable bool, now time.Time) (decision, string) {
	deadline := undoDeadline(m)
	if !memberUsable {
		if deadline = now; m.DeletionTimestamp != nil {
			deadline = m.DeletionTimestamp.Add(shortestUndo)
		}
	}
	if now.Before(deadline) {
		return d.atMost(deadline.Sub(now)), m.Status.Leftovers
	}
	if d.message == "" {
		return d, m.Status.Leftovers // A wait too short to mention.
	}
	left := fmt.Sprintf("%s may still have %s (%s)", m.Spec.From.Cluster, traces(m), d.message)
	if m.DeletionTimestamp != nil {
		return do().end(putBack, "gave up putting things back: %s", left), ""
	}
	return d, left
}

// traces lists what a move makes in a member.
func traces(m *v1.Migration) string {
	move := m.Status.Pod
	switch methodOf(m) {
	case byRecreating:
		return fmt.Sprintf("the finalizer %s on pod %s, and Secret %s", mark, m.Spec.From.Pod, stashName(m))
	case byGating:
		text := fmt.Sprintf("the scheduling gate %s on %s %s and its pods", mark, move.Owner.Kind, move.Owner.Name)
		if move.Owner.Deployment != "" && !move.Owner.Paused {
			text += ", and Deployment " + move.Owner.Deployment + " paused"
		}
		return text
	}
	return fmt.Sprintf("pod %s beside %s", move.Replacement, m.Spec.From.Pod)
}

func getMember(ctx context.Context, host client.Reader, name string) (*v1.MemberCluster, error) {
	cluster := &v1.MemberCluster{}
	err := host.Get(ctx, client.ObjectKey{Name: name}, cluster)
	if apierrors.IsNotFound(err) {
		return nil, failf(reasonNotFound, "there is no member %s; 'shoal status' lists them", name)
	}
	return cluster, err
}
