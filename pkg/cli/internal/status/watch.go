package status

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// leaseCheckInterval is how often Watch reads the controller's Lease, because a Lease expires without a watch event.
const leaseCheckInterval = 5 * time.Second

// Watch calls condition with a snapshot of the fleet, and again after each change, until condition is done or fails,
// or ctx ends. It survives a restart of the host. The snapshot's objects belong to informers and must not be changed.
func Watch(ctx context.Context, host client.WithWatch, scope Scope, condition func(Snapshot) (done bool, err error)) error {
	// Informers retry for ever, so a plain read comes first to find errors such as a missing permission.
	snapshot, err := Read(ctx, host, scope)
	if err != nil {
		return err
	}
	if done, err := condition(snapshot); done || err != nil {
		return err
	}

	var running wait.Group
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	changed := make(chan struct{}, 1)
	var (
		stores []cache.Store
		synced []cache.DoneChecker
	)
	startInformer := func(object runtime.Object, source cache.ListerWatcher) {
		store, informer := cache.NewInformerWithOptions(cache.InformerOptions{ObjectType: object, ListerWatcher: source, Handler: notify(changed)})
		stores, synced = append(stores, store), append(synced, informer.HasSyncedChecker())
		running.StartWithContext(ctx, informer.RunWithContext)
	}
	if !snapshot.MembersHidden {
		startInformer(&v1.MemberCluster{}, NewListWatch(host, &v1.MemberClusterList{}, client.ObjectKey{}))
	}
	if snapshot.Applications != nil {
		startInformer(&v1.FleetApplication{}, NewListWatch(host, &v1.FleetApplicationList{}, client.ObjectKey{Namespace: scope.Namespace}))
	}
	if scope.Only != nil {
		kind := kinds.Of(scope.Only)
		startInformer(kind.New(), NewListWatch(host, kind.NewList(), client.ObjectKeyFromObject(scope.Only)))
	} else {
		for _, kind := range kinds.All {
			startInformer(kind.New(), NewListWatch(host, kind.NewList(), client.ObjectKey{Namespace: scope.Namespace}))
		}
	}
	if !cache.WaitFor(ctx, "", synced...) {
		return ctx.Err()
	}

	ticker := time.NewTicker(leaseCheckInterval)
	defer ticker.Stop()
	for {
		snapshot.fill(stores)
		if err := snapshot.narrow(scope); err != nil {
			return err
		}
		if scope.Only != nil && (len(snapshot.Workloads) == 0 || snapshot.Workloads[0].GetUID() != scope.Only.GetUID()) {
			return fmt.Errorf("%s was deleted", Ref(scope.Only))
		}
		if done, err := condition(snapshot); done || err != nil {
			return err
		}
		select {
		case <-changed:
		case <-ticker.C:
			snapshot.NoController = NoController(ctx, host)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// NewListWatch lists and watches the objects of the empty list's kind. An empty namespace or name in key matches all.
func NewListWatch(host client.WithWatch, empty client.ObjectList, key client.ObjectKey) *cache.ListWatch {
	selector := fields.Everything()
	if key.Name != "" {
		selector = fields.OneTermEqualSelector(metav1.ObjectNameField, key.Name)
	}
	options := func(raw metav1.ListOptions) *client.ListOptions {
		return &client.ListOptions{Namespace: key.Namespace, FieldSelector: selector, Limit: raw.Limit, Continue: raw.Continue, Raw: &raw}
	}
	return &cache.ListWatch{
		ListWithContextFunc: func(ctx context.Context, raw metav1.ListOptions) (runtime.Object, error) {
			// An informer accepts a stale list by default, which could be older than what the command has already read.
			raw.ResourceVersion = ""
			list := empty.DeepCopyObject().(client.ObjectList)
			return list, host.List(ctx, list, options(raw))
		},
		WatchFuncWithContext: func(ctx context.Context, raw metav1.ListOptions) (watch.Interface, error) {
			return host.Watch(ctx, empty, options(raw))
		},
	}
}

// notify signals each event on changed, unless a signal is already waiting there.
func notify(changed chan<- struct{}) cache.ResourceEventHandler {
	signal := func(any) {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	return cache.ResourceEventHandlerFuncs{AddFunc: signal, DeleteFunc: signal, UpdateFunc: func(_, object any) { signal(object) }}
}

// fill gives the snapshot new lists, so that those of an earlier one stay as they are.
func (s *Snapshot) fill(stores []cache.Store) {
	s.Members, s.Workloads, s.Applications = nil, nil, nil
	for _, store := range stores {
		for _, object := range store.List() {
			switch object := object.(type) {
			case *v1.MemberCluster:
				s.Members = append(s.Members, *object)
			case *v1.FleetApplication:
				s.Applications = append(s.Applications, *object)
			case v1.Workload:
				s.Workloads = append(s.Workloads, object)
			}
		}
	}
	Sort(s.Workloads)
	s.Members, s.Applications = SortMembers(s.Members), SortApplications(s.Applications)
}
