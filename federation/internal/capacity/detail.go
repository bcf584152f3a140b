package capacity

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/podspec"
)

const (
	// nominationGrace is the extra time for a pod that has been promised a node, where its victims must first stop.
	nominationGrace = 2 * time.Minute
	// maxMessageLength bounds what is kept of a pod's messages, in bytes.
	maxMessageLength = 512

	reasonCrashLoop = "CrashLoopBackOff"
)

// podDetail holds the state that only some pods have, so that a healthy pod takes little memory. It is never modified.
type podDetail struct {
	pendingState *pendingState
	failure      *failure
	// uid is set along with unavailable.
	unavailable *unavailability
	uid         types.UID
	// revision and ordinal are those of a StatefulSet's pod.
	revision string
	ordinal  int32
	stateful bool
}

// pendingState is the state of a pod that is unschedulable or gated. Times are in Unix seconds, as in the API.
type pendingState struct {
	// transition is the condition's own time, which tells one pending period from the next.
	transition, since int64
	gated, nominated  bool
	message           string
}

type failure struct {
	// cause stays the same while the kubelet alternates between trying and backing off.
	cause string
	text  string
	// exited is true where a container ran and ended.
	exited bool
}

// newPodDetail returns before itself if nothing has changed.
func newPodDetail(object *corev1.Pod, owner WorkloadKey, before *podDetail, wasReady bool, now func() time.Time) *podDetail {
	var previous, next podDetail
	if before != nil && (before.uid == "" || before.uid == object.UID) {
		previous = *before
	}
	if owner.Kind == kinds.StatefulSet {
		ordinal, err := strconv.ParseInt(strings.TrimPrefix(object.Name, owner.Name+"-"), 10, 32)
		if err == nil {
			next = podDetail{stateful: true, ordinal: int32(ordinal), revision: object.Labels[appsv1.ControllerRevisionHashLabelKey]}
		}
	}
	switch {
	case object.DeletionTimestamp != nil:
	case object.Spec.NodeName == "":
		next.pendingState = newPendingState(object, previous.pendingState, now)
	default:
		if next.unavailable = newUnavailability(object, previous.unavailable, wasReady, now()); next.unavailable != nil {
			next.uid, next.failure = object.UID, newFailure(object, previous.failure)
		}
	}
	switch next {
	case podDetail{}:
		return nil
	case previous:
		return before
	default:
		return new(next)
	}
}

func newPendingState(object *corev1.Pod, before *pendingState, now func() time.Time) *pendingState {
	c := podspec.Condition(object, corev1.PodScheduled)
	gated := c.Reason == corev1.PodReasonSchedulingGated
	if c.Status != corev1.ConditionFalse || !gated && c.Reason != corev1.PodReasonUnschedulable {
		if before != nil && before.gated && c.Status == corev1.ConditionFalse {
			return before // The time must still restart if the pod turns Unschedulable after a SchedulerError.
		}
		return nil
	}
	next := pendingState{transition: c.LastTransitionTime.Unix(), gated: gated,
		nominated: object.Status.NominatedNodeName != "", message: truncate(c.Message)}
	switch continues := before != nil && before.transition == next.transition; {
	case continues && before.gated == next.gated && (before.nominated || !next.nominated):
		next.since = before.since
	case continues, c.LastTransitionTime.IsZero():
		// The condition keeps its time when a gate is lifted or a node is nominated.
		next.since = now().Unix()
	default:
		next.since = next.transition
	}
	if before != nil && *before == next {
		return before
	}
	return &next
}

func (w *pendingState) start() time.Time {
	if w.nominated {
		return time.Unix(w.since, 0).Add(nominationGrace)
	}
	return time.Unix(w.since, 0)
}

func newFailure(object *corev1.Pod, before *failure) *failure {
	if podspec.IsReady(object) {
		return before // It has only just restarted.
	}
	for i, status := range containerStatuses(object) {
		reason, message := containerFailure(&status, i < len(object.Status.InitContainerStatuses))
		if reason == "" {
			continue
		}
		next := failure{text: truncate(strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", object.Name, reason, message), ": "))}
		switch reason {
		case "ErrImagePull", "ImagePullBackOff":
			next.cause = "pull " + status.Image
		case reasonCrashLoop:
			next.cause, next.exited = "crash "+status.Name, true
		default:
			next.cause, next.exited = next.text, status.State.Terminated != nil
		}
		if before != nil && (before.cause == next.cause || next.exited && before.cause == "crash "+status.Name) {
			return before
		}
		return &next
	}
	// Between two back-offs a crashing container runs or has just ended, but it has not recovered.
	for _, status := range containerStatuses(object) {
		if before != nil && !status.Ready && status.RestartCount > 0 && before.cause == "crash "+status.Name {
			return before
		}
	}
	return nil
}

func containerFailure(status *corev1.ContainerStatus, isInit bool) (reason, message string) {
	waiting, ended := status.State.Waiting, status.State.Terminated
	switch {
	case ended != nil && (!isInit || ended.ExitCode != 0):
		return cmp.Or(ended.Reason, "Error"), fmt.Sprintf("container %s exited with code %d", status.Name, ended.ExitCode) + startError(ended)
	case waiting == nil || waiting.Reason == "ContainerCreating" || waiting.Reason == "PodInitializing":
		return "", ""
	case waiting.Reason != reasonCrashLoop:
		return waiting.Reason, waiting.Message
	}
	// The kubelet's own message adds only the back-off time.
	message = fmt.Sprintf("container %s keeps exiting", status.Name)
	if last := status.LastTerminationState.Terminated; last != nil {
		message += fmt.Sprintf(" with code %d", last.ExitCode)
		if last.Reason != "" && last.Reason != "Error" {
			message += " (" + last.Reason + ")"
		}
		message += startError(last)
	}
	return waiting.Reason, message
}

// startError quotes the runtime on a container that could not be started. Any other message is the container's own
// output, which may hold secrets.
func startError(ended *corev1.ContainerStateTerminated) string {
	if ended.Reason != "StartError" {
		return ""
	}
	return ": " + ended.Message
}

func truncate(message string) string {
	if len(message) <= maxMessageLength {
		return message
	}
	return strings.ToValidUTF8(message[:maxMessageLength], "") + "..."
}
