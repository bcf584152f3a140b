package status

import (
	"context"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// leaseCheck is how often the Lease is read. Its expiry is no event.
const leaseCheck = 5 * time.Second

// Follow calls see with the fleet as it is, and again after changes, until see is done or fails, or ctx ends. It
// outlasts a restart of the host. What see is given must not be changed.
func Follow(ctx context.Context, host client.WithWatch, scope Scope, see func(Snapshot) (done bool, err error)) error {
	// Informers retry for ever, so a plain read finds what can never work.
	snapshot, err := Read(ctx, host, scope)
	if err != nil {
		return err
	}
	if done, err := see(snapshot); done || err != nil {
		return err
	}

	ctx, cancel := context.WithCancel(ctx)
	f := follower{host: host, changed: make(chan struct{}, 1)}
	defer f.running.Wait()
	defer cancel()
	if !snapshot.MembersHidden {
		f.follow(ctx, &v1.MemberCluster{}, func() client.ObjectList { return &v1.MemberClusterList{} }, "", fields.Everything())
	}
	for _, k := range kinds.All {
		if only := scope.Only; only == nil {
			f.follow(ctx, k.New(), func() client.ObjectList { return k.NewList() }, scope.Namespace, fields.Everything())
		} else if only.WorkloadKind() == k.Name {
			f.follow(ctx, k.New(), func() client.ObjectList { return k.NewList() }, only.GetNamespace(), fields.OneTermEqualSelector(metav1.ObjectNameField, only.GetName()))
		}
	}
	if !cache.WaitFor(ctx, "", f.synced...) {
		return ctx.Err()
	}

	ticker := time.NewTicker(leaseCheck)
	defer ticker.Stop()
	for {
		snapshot.Members, snapshot.Workloads = f.contents()
		if scope.Only != nil && (len(snapshot.Workloads) == 0 || snapshot.Workloads[0].GetUID() != scope.Only.GetUID()) {
			return fmt.Errorf("%s was deleted", Ref(scope.Only))
		}
		if done, err := see(snapshot); done || err != nil {
			return err
		}
		select {
		case <-f.changed:
		case <-ticker.C:
			snapshot.NoController = NoController(ctx, host)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

type follower struct {
	host    client.WithWatch
	changed chan struct{}
	stores  []cache.Store
	synced  []cache.DoneChecker
	running sync.WaitGroup
}

func (f *follower) follow(ctx context.Context, object runtime.Object, list func() client.ObjectList, namespace string, selector fields.Selector) {
	options := func(raw metav1.ListOptions) *client.ListOptions {
		return &client.ListOptions{Namespace: namespace, FieldSelector: selector, Limit: raw.Limit, Continue: raw.Continue, Raw: &raw}
	}
	notify := func(any) {
		select {
		case f.changed <- struct{}{}:
		default:
		}
	}
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ObjectType: object,
		ListerWatcher: &cache.ListWatch{
			ListWithContextFunc: func(ctx context.Context, raw metav1.ListOptions) (runtime.Object, error) {
				// An older answer than the plain read's would take the fleet back in time.
				raw.ResourceVersion = ""
				into := list()
				return into, f.host.List(ctx, into, options(raw))
			},
			WatchFuncWithContext: func(ctx context.Context, raw metav1.ListOptions) (watch.Interface, error) {
				return f.host.Watch(ctx, list(), options(raw))
			},
		},
		Handler: cache.ResourceEventHandlerFuncs{AddFunc: notify, DeleteFunc: notify, UpdateFunc: func(_, now any) { notify(now) }},
	})
	f.stores = append(f.stores, store)
	f.synced = append(f.synced, informer.HasSyncedChecker())
	f.running.Go(func() { informer.RunWithContext(ctx) })
}

func (f *follower) contents() (members []v1.MemberCluster, workloads []v1.Workload) {
	for _, store := range f.stores {
		for _, object := range store.List() {
			switch object := object.(type) {
			case *v1.MemberCluster:
				members = append(members, *object)
			case v1.Workload:
				workloads = append(workloads, object)
			}
		}
	}
	Sort(workloads)
	return SortMembers(members), workloads
}
