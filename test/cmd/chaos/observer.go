package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	"shoal.dev/shoal/test/framework"
	"shoal.dev/shoal/test/framework/sandbox"
)

// uncachedPods has an API server take pod watches from etcd. They then resume across its restart with no event lost,
// where its cache would have them list again.
const uncachedPods = "--watch-cache-sizes=pods#0"

// observer reads only the members: their pods, and their audit logs.
type observer struct {
	members []*sandbox.Cluster

	mu      sync.Mutex
	pods    map[types.UID]framework.Pod
	history history
	// blind says why a watch has ended.
	blind error
}

// observe follows the pods until ctx ends. There must be none yet.
func observe(ctx context.Context, members []*sandbox.Cluster) (*observer, error) {
	o := &observer{members: members, pods: map[types.UID]framework.Pod{}}
	for _, member := range members {
		pods := member.Clientset.CoreV1().Pods(namespace)
		none, err := pods.List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		watcher, err := watchtools.NewRetryWatcherWithContext(ctx, none.ResourceVersion, &cache.ListWatch{WatchFuncWithContext: pods.Watch})
		if err != nil {
			return nil, err
		}
		go func() {
			for event := range watcher.ResultChan() {
				o.record(member.Name, event)
			}
		}()
	}
	return o, nil
}

func (o *observer) record(member string, event watch.Event) {
	o.mu.Lock()
	defer o.mu.Unlock()
	pod, ok := event.Object.(*corev1.Pod)
	if !ok {
		o.blind = fmt.Errorf("the observer's watch of %s has ended: %v", member, event.Object)
		return
	}
	version, err := versionOf(pod)
	if err != nil {
		o.blind = err
		return
	}
	e := podEvent{version: version, pod: framework.Pod{Member: member, Pod: pod}, gone: event.Type == watch.Deleted}
	o.history.events = append(o.history.events, e)
	if e.gone {
		delete(o.pods, pod.UID)
	} else {
		o.pods[pod.UID] = e.pod
	}
}

func versionOf(object metav1.Object) (int64, error) {
	return strconv.ParseInt(object.GetResourceVersion(), 10, 64)
}

// currentPods lists the pods, and fails unless the watches have seen them so.
func (o *observer) currentPods(ctx context.Context) ([]framework.Pod, error) {
	listed := map[types.UID]framework.Pod{}
	for _, member := range o.members {
		pods, err := member.Clientset.CoreV1().Pods(namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		for _, pod := range pods.Items {
			listed[pod.UID] = framework.Pod{Member: member.Name, Pod: &pod}
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.blind != nil {
		return nil, o.blind
	}
	if !maps.EqualFunc(listed, o.pods, func(a, b framework.Pod) bool { return a.ResourceVersion == b.ResourceVersion }) {
		return nil, errors.New("the observer's watches lag")
	}
	return slices.Collect(maps.Values(listed)), nil
}

// takeHistory returns the events since the last call.
func (o *observer) takeHistory() history {
	o.mu.Lock()
	defer o.mu.Unlock()
	taken := o.history
	o.history = history{before: maps.Clone(o.pods)}
	return taken
}

// writes returns all that was asked of the members from outside.
func (o *observer) writes() ([]write, error) {
	var all []write
	for _, member := range o.members {
		logged, err := member.Writes()
		if err != nil {
			return nil, err
		}
		for _, w := range logged {
			all = append(all, write{member: member.Name, Write: w})
		}
	}
	return all, nil
}
