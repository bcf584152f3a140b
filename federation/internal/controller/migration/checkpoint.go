package migration

import (
	"context"
	"encoding/json"
	"errors"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// checkpointTimeout bounds the checkpoints of one pod, during which a deletion of the Migration goes unnoticed.
const checkpointTimeout = 2 * time.Minute

// checkpoint has the original's kubelet write an archive of each container. They stay on its node.
func (s site) checkpoint(ctx context.Context, m *v1.Migration) (decision, error) {
	ctx, cancel := context.WithTimeout(ctx, min(checkpointTimeout, time.Until(m.Status.StartTime.Add(timeoutOf(m)))))
	defer cancel()
	pod, err := s.pod(ctx, m.Spec.From.Pod)
	if err != nil {
		return decision{}, err
	}
	if !active(pod) || pod.UID != m.Status.Pod.UID {
		return vanished(m), nil
	}
	var archives []string
	for _, container := range pod.Spec.Containers {
		deadline, _ := ctx.Deadline()
		body, err := s.CoreV1().RESTClient().Post().Resource("nodes").Name(pod.Spec.NodeName).SubResource("proxy").
			Suffix("checkpoint", pod.Namespace, pod.Name, container.Name).
			Param("timeout", strconv.Itoa(max(1, int(time.Until(deadline).Seconds())))).
			SetHeader("Accept", runtime.ContentTypeJSON).MaxRetries(0).DoRaw(ctx)
		var answer struct {
			Items []string `json:"items"`
		}
		switch {
		case apierrors.IsForbidden(err):
			return fail(reasonCheckpoint, "Shoal may not reach the kubelets of %s; run 'shoal join' again with --allow-checkpoints", m.Spec.From.Cluster), nil
		case apierrors.IsNotFound(err):
			return fail(reasonCheckpoint, "the kubelet of %s does not know container %s, or has its feature gate ContainerCheckpoint off",
				pod.Spec.NodeName, container.Name), nil
		case err != nil:
			return fail(reasonCheckpoint, "cannot checkpoint container %s on %s: %s", container.Name, pod.Spec.NodeName, complaint(body, err)), nil
		case json.Unmarshal(body, &answer) != nil || len(answer.Items) == 0:
			return fail(reasonCheckpoint, "the kubelet of %s named no archive for container %s", pod.Spec.NodeName, container.Name), nil
		}
		archives = append(archives, answer.Items...)
	}
	return do().as(stepCheckpointed, "%s holds %.2000s", pod.Spec.NodeName, strings.Join(archives, ", ")), nil
}

// complaint reads a refusal, which is a Status from the API server and plain text from a kubelet.
func complaint(body []byte, err error) string {
	var status struct {
		Message string `json:"message"`
	}
	if json.Unmarshal(body, &status) != nil {
		status.Message = strings.TrimSpace(string(body))
	}
	if status.Message != "" {
		err = errors.New(status.Message)
	}
	return brief(err)
}
