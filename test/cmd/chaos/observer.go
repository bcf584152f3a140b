package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/internal/sandbox"
	"shoal.dev/shoal/internal/stage"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const (
	restWithin = 5 * time.Minute
	quietFor   = 3 * time.Second
)

// podEvent is one change of a pod. The clusters share one etcd, so versions order the events of all members.
type podEvent struct {
	version int64
	pod     stage.Pod
	gone    bool
	// missed is true for a deletion that the watch did not see, whose version is that of the pod's last known state.
	missed bool
}

// observer reads only the members.
type observer struct {
	members []*sandbox.Cluster

	mu     sync.Mutex
	events []podEvent
	latest map[types.UID]string
	// replayed is the state after the events that have been judged.
	replayed map[types.UID]stage.Pod
}

func watch(ctx context.Context, members []*sandbox.Cluster) (*observer, error) {
	o := &observer{members: members, latest: map[types.UID]string{}, replayed: map[types.UID]stage.Pod{}}
	for _, member := range members {
		informer := informers.NewSharedInformerFactory(member.Clientset, 0).Core().V1().Pods().Informer()
		if _, err := informer.AddEventHandler(cache.ResourceEventHandlerFuncs{
			AddFunc:    func(pod any) { o.record(member.Name, pod, false) },
			UpdateFunc: func(_, pod any) { o.record(member.Name, pod, false) },
			DeleteFunc: func(pod any) { o.record(member.Name, pod, true) },
		}); err != nil {
			return nil, err
		}
		if err := informer.SetWatchErrorHandler(func(*cache.Reflector, error) {}); err != nil {
			return nil, err
		}
		go informer.RunWithContext(ctx)
	}
	return o, nil
}

func (o *observer) record(member string, object any, gone bool) {
	unknown, missed := object.(cache.DeletedFinalStateUnknown)
	if missed {
		object = unknown.Obj
	}
	pod := object.(*corev1.Pod)
	version, _ := strconv.ParseInt(pod.ResourceVersion, 10, 64)
	o.mu.Lock()
	defer o.mu.Unlock()
	if !gone && o.latest[pod.UID] == pod.ResourceVersion {
		return
	}
	if o.latest[pod.UID] = pod.ResourceVersion; gone {
		delete(o.latest, pod.UID)
	}
	o.events = append(o.events, podEvent{version, stage.Pod{Member: member, Pod: pod}, gone, missed})
}

// judge waits for the fleet to reach its plan and fall silent, also after a restart, and then replays what happened on
// the way. It returns the number of events.
func (o *observer) judge(ctx context.Context, s *storm) (int, error) {
	var unrest error
	if err := wait.PollUntilContextTimeout(ctx, 500*time.Millisecond, restWithin, true, func(ctx context.Context) (bool, error) {
		if unrest = o.atPlan(ctx, s); unrest == nil {
			unrest = o.staysSilent(ctx, func() error { return nil })
		}
		if unrest == nil {
			unrest = o.atPlan(ctx, s)
		}
		return unrest == nil, nil
	}); err != nil {
		return 0, fmt.Errorf("promise 5: the fleet did not come to rest: %w", errors.Join(unrest, err))
	}
	if err := o.staysSilent(ctx, func() error { return s.fleet.RestartController() }); err != nil {
		return 0, fmt.Errorf("promise 4: after a restart at rest, %w", err)
	}
	stranger := &appsv1.Deployment{}
	err := s.fleet.Member("c").Client.Get(ctx, client.ObjectKeyFromObject(s.stranger), stranger)
	if err != nil || stranger.UID != s.stranger.UID || stranger.Generation != 1 || stranger.Labels[v1.LabelManaged] != "" {
		return 0, errors.Join(errors.New("promise 3: a Deployment that is not Shoal's was touched"), err)
	}
	return o.replay(s.subjects)
}

// atPlan is nil when the members run just what was asked for, and the watches have seen it all.
func (o *observer) atPlan(ctx context.Context, s *storm) error {
	ready, live := map[string][]int32{}, map[types.UID]string{}
	for i, member := range o.members {
		pods := &corev1.PodList{}
		if err := member.Client.List(ctx, pods); err != nil {
			return err
		}
		for _, pod := range pods.Items {
			app := pod.Labels["app"]
			if !(stage.Pod{Pod: &pod}).Ready() {
				return fmt.Errorf("%s in %s is not Ready", pod.Name, member.Name)
			}
			if j := slices.IndexFunc(s.subjects, func(w *subject) bool { return w.GetName() == app }); j >= 0 &&
				pod.Spec.Containers[0].Image != s.subjects[j].WorkloadSpec().Template.Spec.Containers[0].Image {
				return fmt.Errorf("%s in %s runs an old image", pod.Name, member.Name)
			}
			if ready[app] == nil {
				ready[app] = make([]int32, len(o.members))
			}
			ready[app][i]++
			live[pod.UID] = pod.ResourceVersion
		}
	}
	for _, w := range s.subjects {
		var total int32
		for i, n := range ready[w.GetName()] {
			if total += n; w.weights != nil && n != w.weights[i]*w.units {
				return fmt.Errorf("%s runs as %v, not as %v x %d", w.GetName(), ready[w.GetName()], w.weights, w.units)
			}
		}
		if total != w.replicas() {
			return fmt.Errorf("%s runs as %v, not as %d in all", w.GetName(), ready[w.GetName()], w.replicas())
		}
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if !maps.Equal(live, o.latest) {
		return errors.New("the observer's watches lag")
	}
	return nil
}

// staysSilent is nil when Shoal writes to no copy for a while after the event.
func (o *observer) staysSilent(ctx context.Context, event func() error) error {
	before, err := o.serials(ctx)
	if err != nil {
		return err
	}
	if err := event(); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
	case <-time.After(quietFor):
	}
	after, err := o.serials(ctx)
	if err == nil && !maps.Equal(before, after) {
		err = fmt.Errorf("copies were written: the serials went from %v to %v", before, after)
	}
	return err
}

func (o *observer) serials(ctx context.Context) (map[string]string, error) {
	serials := map[string]string{}
	for _, member := range o.members {
		for _, list := range []client.ObjectList{&appsv1.DeploymentList{}, &appsv1.ReplicaSetList{}, &appsv1.StatefulSetList{}} {
			if err := member.Client.List(ctx, list, client.HasLabels{v1.LabelManaged}); err != nil {
				return nil, err
			}
			if err := meta.EachListItem(list, func(item runtime.Object) error {
				object := item.(client.Object)
				serials[member.Name+"/"+object.GetName()] = object.GetAnnotations()[v1.AnnotationSerial]
				return nil
			}); err != nil {
				return nil, err
			}
		}
	}
	return serials, nil
}

// replay checks promises 1 and 6 after every pod event, in the order in which they were stored.
func (o *observer) replay(subjects []*subject) (int, error) {
	o.mu.Lock()
	events := o.events
	o.events = nil
	o.mu.Unlock()
	slices.SortStableFunc(events, func(a, b podEvent) int { return cmp.Compare(a.version, b.version) })

	// A pod whose deletion was missed is given the benefit of the doubt: Ready for ever, but holding no ordinal.
	vanished := map[string]int32{}
	for _, e := range events {
		app, was := e.pod.Labels["app"], o.replayed[e.pod.UID]
		if o.replayed[e.pod.UID] = e.pod; e.gone {
			delete(o.replayed, e.pod.UID)
		}
		if e.missed && e.pod.DeletionTimestamp == nil {
			vanished[app]++
		}
		ready := vanished[app]
		for _, other := range o.replayed {
			if other.Labels["app"] == app && other.Ready() {
				ready++
			}
			if !e.gone && other.Name == e.pod.Name && other.Member != e.pod.Member && e.pod.Labels[appsv1.PodIndexLabel] != "" {
				return 0, fmt.Errorf("promise 6: %s ran in %s and in %s at version %d", other.Name, other.Member, e.pod.Member, e.version)
			}
		}
		i := slices.IndexFunc(subjects, func(w *subject) bool { return w.GetName() == app })
		if stopped := was.Pod != nil && was.Ready() && (e.gone || !e.pod.Ready()); stopped && i >= 0 && !subjects[i].rolls && ready < subjects[i].floor {
			return 0, fmt.Errorf("promise 1: stopping %s in %s at %v left %d Ready, where at least %d were asked for",
				e.pod.Name, e.pod.Member, e.pod.DeletionTimestamp, ready, subjects[i].floor)
		}
	}
	return len(events), nil
}
