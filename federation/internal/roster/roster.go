// Package roster keeps the fleet in step with the host's MemberClusters and their Secrets, and reports on each.
package roster

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"shoal.dev/shoal/federation/internal/credential"
	"shoal.dev/shoal/federation/internal/member"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

// refreshEvery paces the totals in a member's status, which change with every pod. Health is reported at once.
const refreshEvery = 5 * time.Second

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Roster is the controller of MemberClusters.
type Roster struct {
	client      client.Client
	live        client.Reader
	secrets     client.Reader
	fleet       *member.Fleet
	allowedExec []string
	queue       atomic.Pointer[queue]

	mu      sync.Mutex
	entries map[string]*entry
}

// entry is what the roster knows of one member.
type entry struct {
	// versions are those of the MemberCluster and the Secret that the fleet was given.
	versions [2]string
	secret   *corev1.Secret
	token    *token
	graves   graves
	// reportedAt is changed only by the member's own reconciliation.
	reportedAt *time.Time
}

// Add registers the roster with the manager.
func Add(mgr manager.Manager, fleet *member.Fleet, allowedExec []string) (*Roster, error) {
	secrets, err := cache.New(mgr.GetConfig(), cache.Options{
		Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), HTTPClient: mgr.GetHTTPClient(),
		DefaultNamespaces: map[string]cache.Config{v1.SystemNamespace: {}},
	})
	if err != nil {
		return nil, err
	}
	r := &Roster{client: mgr.GetClient(), live: mgr.GetAPIReader(), secrets: secrets, fleet: fleet, allowedExec: allowedExec,
		entries: map[string]*entry{}}
	fleet.Listen(member.Listener{MemberChanged: func(name string) {
		if q := r.queue.Load(); q != nil {
			(*q).Add(request(name))
		}
	}})
	for _, runnable := range []manager.RunnableFunc{secrets.Start, func(ctx context.Context) error { return r.load(ctx, secrets) }} {
		if err := mgr.Add(runnable); err != nil {
			return nil, err
		}
	}
	loggerOf := func(req *reconcile.Request) logr.Logger {
		if req == nil {
			return mgr.GetLogger()
		}
		return mgr.GetLogger().WithValues("member", req.Name)
	}
	return r, builder.ControllerManagedBy(mgr).For(&v1.MemberCluster{}).
		WatchesRawSource(source.Kind(secrets, &corev1.Secret{}, handler.TypedEnqueueRequestsFromMapFunc(r.usersOf))).
		WatchesRawSource(source.Func(func(_ context.Context, q queue) error {
			r.queue.Store(&q)
			return nil
		})).
		WithOptions(controller.Options{MaxConcurrentReconciles: 8, LogConstructor: loggerOf,
			RateLimiter: workqueue.NewTypedItemExponentialFailureRateLimiter[reconcile.Request](50*time.Millisecond, refreshEvery)}).
		Complete(r)
}

func request(name string) reconcile.Request {
	return reconcile.Request{NamespacedName: types.NamespacedName{Name: name}}
}

func (r *Roster) usersOf(_ context.Context, secret *corev1.Secret) (requests []reconcile.Request) {
	for _, view := range r.fleet.Views() {
		if view.Cluster.Spec.KubeconfigSecretRef.Name == secret.Name {
			requests = append(requests, request(view.Name))
		}
	}
	return requests
}

// load gives the fleet all members before any workload is planned.
func (r *Roster) load(ctx context.Context, secrets cache.Cache) error {
	clusters := &v1.MemberClusterList{}
	if !secrets.WaitForCacheSync(ctx) {
		return nil
	}
	if err := r.client.List(ctx, clusters); err != nil {
		return err
	}
	for i := range clusters.Items {
		if _, _, err := r.sync(ctx, clusters.Items[i].Name); err != nil {
			return err
		}
	}
	r.fleet.MarkLoaded()
	return nil
}

// Reconcile passes a member's spec to the fleet, and what the fleet has seen to the member's status.
func (r *Roster) Reconcile(ctx context.Context, req reconcile.Request) (reconcile.Result, error) {
	cluster, e, err := r.sync(ctx, req.Name)
	view, known := r.fleet.View(req.Name)
	if err != nil || cluster == nil || !known {
		return reconcile.Result{}, err
	}
	r.renewToken(ctx, view, e)
	return reconcile.Result{RequeueAfter: refreshEvery}, r.report(ctx, cluster, view, e)
}

// sync returns the member and a copy of its entry, or nil for a member that is gone.
func (r *Roster) sync(ctx context.Context, name string) (*v1.MemberCluster, *entry, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	cluster := &v1.MemberCluster{}
	if err := r.client.Get(ctx, types.NamespacedName{Name: name}, cluster); err != nil {
		if apierrors.IsNotFound(err) {
			delete(r.entries, name)
			r.fleet.Remove(name)
		}
		return nil, nil, client.IgnoreNotFound(err)
	}
	secret, err := ReadSecret(ctx, r.secrets, cluster)
	if err != nil {
		return nil, nil, err
	}
	e := r.entries[name]
	if e == nil {
		e = &entry{reportedAt: &time.Time{}}
		r.entries[name] = e
	}
	if versions := [2]string{cluster.ResourceVersion, secret.ResourceVersion}; versions != e.versions {
		config, problem := ConfigOf(cluster, secret, r.allowedExec)
		if versions[1] != e.versions[1] {
			e.token = tokenOf(config)
		}
		e.versions, e.secret = versions, secret
		r.fleet.Set(cluster, config, problem)
	}
	return cluster, &entry{secret: e.secret, token: e.token, reportedAt: e.reportedAt}, nil
}

// ReadSecret returns the member's Secret, which is empty if there is none.
func ReadSecret(ctx context.Context, host client.Reader, cluster *v1.MemberCluster) (*corev1.Secret, error) {
	secret := &corev1.Secret{}
	key := types.NamespacedName{Namespace: v1.SystemNamespace, Name: cluster.Spec.KubeconfigSecretRef.Name}
	return secret, client.IgnoreNotFound(host.Get(ctx, key, secret))
}

// ConfigOf returns the way to a member, or else what is wrong with its Secret.
func ConfigOf(cluster *v1.MemberCluster, secret *corev1.Secret, allowedExec []string) (*rest.Config, error) {
	ref := cluster.Spec.KubeconfigSecretRef
	where := fmt.Sprintf("Secret %s/%s", v1.SystemNamespace, ref.Name)
	if secret.Name == "" {
		return nil, fmt.Errorf("%s does not exist; run shoal join again", where)
	}
	kubeconfig, ok := secret.Data[ref.Key]
	if !ok {
		return nil, fmt.Errorf("%s has no key %q; add it, or set spec.kubeconfigSecretRef.key", where, ref.Key)
	}
	config, err := credential.Parse(kubeconfig, allowedExec)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", where, err)
	}
	return config, nil
}
