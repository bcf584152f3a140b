package federation

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/federation/internal/member"
	"shoal.dev/shoal/federation/internal/roster"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

// ObserveOptions are an Observer's settings.
type ObserveOptions struct {
	// AllowExecPlugins lists the commands that a member's kubeconfig may run.
	AllowExecPlugins []string
}

// Observer reads the members as the controller does, and writes nothing.
type Observer struct {
	host    client.Client
	options ObserveOptions
	fleet   *member.Fleet
	changed chan struct{}

	mu      sync.Mutex
	configs map[string]*rest.Config
}

// Observe connects to the members through their Secrets. It returns once each is read or has failed to answer, and
// follows them until ctx ends.
func Observe(ctx context.Context, host *rest.Config, options ObserveOptions) (*Observer, error) {
	c, err := client.New(host, client.Options{Scheme: newScheme()})
	if err != nil {
		return nil, err
	}
	o := &Observer{host: c, options: options, fleet: member.NewFleet(ctx, scheduler.Timing{}), changed: make(chan struct{}, 1)}
	o.fleet.Listen(member.Listener{MemberChanged: func(string) {
		select {
		case o.changed <- struct{}{}:
		default:
		}
	}})
	o.fleet.MarkLoaded()
	_, err = o.refresh(ctx)
	return o, err
}

// refresh takes up the host's present members, and returns them once none is still connecting.
func (o *Observer) refresh(ctx context.Context) ([]member.View, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	clusters := &v1.MemberClusterList{}
	if err := o.host.List(ctx, clusters); err != nil {
		return nil, err
	}
	o.configs = map[string]*rest.Config{}
	for i := range clusters.Items {
		cluster := &clusters.Items[i]
		secret, err := roster.ReadSecret(ctx, o.host, cluster)
		if err != nil {
			return nil, fmt.Errorf("reading the members takes the right to get Secrets in %s: %w", v1.SystemNamespace, err)
		}
		config, problem := roster.ConfigOf(cluster, secret, o.options.AllowExecPlugins)
		o.configs[cluster.Name] = config
		o.fleet.Set(cluster, config, problem)
	}
	for _, view := range o.fleet.Views() {
		if _, listed := o.configs[view.Name]; !listed {
			o.fleet.Remove(view.Name)
		}
	}
	for {
		views := o.fleet.Views()
		if !slices.ContainsFunc(views, func(v member.View) bool { return v.Contact == scheduler.Connecting }) {
			return views, nil
		}
		select {
		case <-o.changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// Unread returns the members that cannot be read, each with the cause.
func (o *Observer) Unread() map[string]string {
	unread := map[string]string{}
	for _, view := range o.fleet.Views() {
		if view.Contact != scheduler.Answering {
			unread[view.Name] = view.Problem
		}
	}
	return unread
}

// MemberConfig returns the way to a member, as Shoal's own account there.
func (o *Observer) MemberConfig(name string) (*rest.Config, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	view, known := o.fleet.View(name)
	switch {
	case !known:
		return nil, fmt.Errorf("there is no member %q", name)
	case view.Contact != scheduler.Answering:
		return nil, fmt.Errorf("%s cannot be read: %s", name, view.Problem)
	}
	return rest.CopyConfig(o.configs[name]), nil
}
