package capacity

import (
	"cmp"
	"maps"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// warningKind sorts a kubelet's Warning events by the state of a pod that they explain.
type warningKind int

const (
	noWarning warningKind = iota
	// setupWarning is about what comes before the containers: the sandbox, the network and volumes.
	setupWarning
	readinessWarning
	// restartWarning is about a startup or liveness probe, on whose failure the kubelet restarts the container.
	restartWarning
)

type warningKey struct {
	pod  types.UID
	kind warningKind
}

// warning is the latest event of one kind about one pod.
type warning struct {
	event  types.UID
	at     time.Time
	text   string
	listID uint32
}

func keyOfWarning(event *corev1.Event) warningKey {
	key := warningKey{pod: event.InvolvedObject.UID}
	switch event.Reason {
	case "FailedCreatePodSandBox", "NetworkNotReady", "FailedMount", "FailedAttachVolume", "FailedMapVolume",
		"FailedCreatePodContainer", "FailedPrepareDynamicResources":
		key.kind = setupWarning
	case "Unhealthy":
		key.kind = restartWarning
		if strings.Contains(event.Message, "Readiness probe") {
			key.kind = readinessWarning
		}
	}
	return key
}

// WarningSink takes the Warning events about pods, of all namespaces.
func (c *Cache) WarningSink() Sink[*corev1.Event] {
	remove := func(event *corev1.Event) {
		if key := keyOfWarning(event); c.warnings[key].event == event.UID {
			delete(c.warnings, key)
		}
	}
	prune := func() {
		maps.DeleteFunc(c.warnings, func(_ warningKey, w warning) bool { return w.listID != c.sources[warningSource].listID })
	}
	return sink[*corev1.Event]{c, warningSource, c.putWarning, remove, prune}
}

func (c *Cache) putWarning(event *corev1.Event) {
	key := keyOfWarning(event)
	next := warning{event.UID, event.LastTimestamp.Time, truncate(strings.TrimSpace(event.Message)), c.sources[warningSource].listID}
	before := c.warnings[key]
	older := before.listID == next.listID && cmp.Or(next.at.Compare(before.at), cmp.Compare(next.text, before.text)) < 0
	if key.kind == noWarning || older {
		return
	}
	c.warnings[key] = next
	ref, found := c.index()[c.keyOf(event.InvolvedObject.Namespace, event.InvolvedObject.Name)]
	if found && next.text != before.text && !ref.workloadState.pods[ref.position].ready() {
		c.podsChanged(ref.workloadState.WorkloadKey)
	}
}

// explain says why a pod is not Ready, with the kubelet's latest event about that.
func (c *Cache) explain(d *podDetail) string {
	if d.failure != nil {
		if w, found := c.warnings[warningKey{d.uid, restartWarning}]; found && d.failure.exited {
			return d.failure.text + ", after: " + w.text
		}
		return d.failure.text
	}
	u := d.unavailable
	if w, found := c.warnings[warningKey{d.uid, u.awaits}]; found {
		return u.text + ": " + w.text
	}
	if reason := c.sources[warningSource].reason; reason != "" && u.awaits != noWarning {
		return u.text + " (the cause is in the kubelet's events, which cannot be read: " + reason + ")"
	}
	return u.text
}
