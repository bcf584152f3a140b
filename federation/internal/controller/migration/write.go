package migration

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// fieldManager is not the one of the copies, whose next apply would otherwise count these fields as its own.
const fieldManager = v1.FieldManager + "-move"

var patchOptions = metav1.PatchOptions{FieldManager: fieldManager}

// A write is one change to a member. Sending it twice does no more than sending it once.
type write interface {
	send(context.Context, site) error
}

type createPod struct{ pod *corev1.Pod }

func (w createPod) send(ctx context.Context, s site) error {
	_, err := s.CoreV1().Pods(s.namespace).Create(ctx, w.pod, metav1.CreateOptions{FieldManager: fieldManager})
	return err
}

// patchPod holds only if the pod is still as it was read.
type patchPod struct{ before, after *corev1.Pod }

func change(pod *corev1.Pod, edit func(*corev1.Pod)) patchPod {
	w := patchPod{pod, pod.DeepCopy()}
	edit(w.after)
	return w
}

func (w patchPod) send(ctx context.Context, s site) error {
	patch, err := client.MergeFromWithOptions(w.before, client.MergeFromWithOptimisticLock{}).Data(w.after)
	if err == nil {
		_, err = s.CoreV1().Pods(s.namespace).Patch(ctx, w.before.Name, types.MergePatchType, patch, patchOptions)
	}
	return err
}

type evictPod struct{ pod *corev1.Pod }

func (w evictPod) send(ctx context.Context, s site) error { return s.evict(ctx, w.pod) }

// deletePod is for a replacement that has failed or is not needed, which no budget protects.
type deletePod struct{ pod *corev1.Pod }

func (w deletePod) send(ctx context.Context, s site) error {
	return client.IgnoreNotFound(s.CoreV1().Pods(s.namespace).Delete(ctx, w.pod.Name, *metav1.NewPreconditionDeleteOptions(string(w.pod.UID))))
}

const savedKey = "pod.json"

func savedName(m *v1.Migration) string { return "shoal-move-" + string(m.UID) }

// savePod keeps a pod in a Secret beside it, so that its environment never leaves its namespace and member.
type savePod struct {
	name, migration string
	pod             *corev1.Pod
}

func (w savePod) send(ctx context.Context, s site) error {
	data, err := json.Marshal(w.pod)
	if err == nil {
		_, err = s.CoreV1().Secrets(s.namespace).Create(ctx, &corev1.Secret{
			ObjectMeta: metav1.ObjectMeta{Name: w.name, Labels: map[string]string{mark: w.migration}},
			Immutable:  new(true), Data: map[string][]byte{savedKey: data},
		}, metav1.CreateOptions{FieldManager: fieldManager})
	}
	return client.IgnoreAlreadyExists(err)
}

type dropSaved struct{ name string }

func (w dropSaved) send(ctx context.Context, s site) error {
	return client.IgnoreNotFound(s.CoreV1().Secrets(s.namespace).Delete(ctx, w.name, metav1.DeleteOptions{}))
}

type pauseDeployment struct {
	name   string
	paused bool
}

func (w pauseDeployment) send(ctx context.Context, s site) error {
	patch := `{"spec":{"paused":null}}`
	if w.paused {
		patch = `{"spec":{"paused":true}}`
	}
	_, err := s.AppsV1().Deployments(s.namespace).Patch(ctx, w.name, types.MergePatchType, []byte(patch), patchOptions)
	return client.IgnoreNotFound(err)
}

// gateOwner adds the scheduling gate to an owner's template, or takes it off.
type gateOwner struct {
	owner *owner
	gated bool
}

func (w gateOwner) send(ctx context.Context, s site) error {
	gates := ungated(w.owner.template.Spec.SchedulingGates)
	if w.gated {
		gates = append(gates, gate)
	}
	list, err := json.Marshal(gates)
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q},"spec":{"template":{"spec":{"schedulingGates":%s}}}}`, w.owner.version, list)
	if w.owner.Kind == kinds.ReplicaSet {
		_, err = s.AppsV1().ReplicaSets(s.namespace).Patch(ctx, w.owner.Name, types.MergePatchType, patch, patchOptions)
	} else {
		_, err = s.CoreV1().ReplicationControllers(s.namespace).Patch(ctx, w.owner.Name, types.MergePatchType, patch, patchOptions)
	}
	return err
}
