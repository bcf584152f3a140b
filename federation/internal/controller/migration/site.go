package migration

import (
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// site is one namespace of one member. It caches nothing, and its getters return nil for what does not exist.
type site struct {
	kubernetes.Interface
	namespace string
}

func (s site) pod(ctx context.Context, name string) (*corev1.Pod, error) {
	pod, err := s.CoreV1().Pods(s.namespace).Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	return pod, nil
}

func (s site) pods(ctx context.Context, selector *metav1.LabelSelector) ([]corev1.Pod, error) {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return nil, err
	}
	list, err := s.CoreV1().Pods(s.namespace).List(ctx, metav1.ListOptions{LabelSelector: parsed.String()})
	if err != nil {
		return nil, err
	}
	return list.Items, nil
}

func (s site) node(ctx context.Context, name string) (node, error) {
	object, err := s.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return node{}, client.IgnoreNotFound(err)
	}
	list, err := s.CoreV1().Pods("").List(ctx, metav1.ListOptions{
		FieldSelector: "status.phase!=Succeeded,status.phase!=Failed,spec.nodeName=" + name})
	if err != nil {
		return node{}, err
	}
	return node{object, list.Items}, nil
}

func (s site) saved(ctx context.Context, m *v1.Migration) (*corev1.Pod, error) {
	secret, err := s.CoreV1().Secrets(s.namespace).Get(ctx, savedName(m), metav1.GetOptions{})
	if err != nil {
		return nil, client.IgnoreNotFound(err)
	}
	pod := &corev1.Pod{}
	if json.Unmarshal(secret.Data[savedKey], pod) != nil {
		return nil, fmt.Errorf("the Secret %s no longer holds a pod", secret.Name)
	}
	return pod, nil
}
