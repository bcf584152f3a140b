package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"shoal.dev/shoal/test/framework/controlplane"
	"shoal.dev/shoal/test/framework/process"
	"shoal.dev/shoal/test/framework/programs"
)

// Process is a program that ends with its fleet at the latest.
type Process = process.Process

// Options says what to start.
type Options struct {
	// Host is the host cluster, named "host" by default. Nil starts none. With Nodes it also runs pods.
	Host *ClusterOptions
	// Members are the member clusters.
	Members []ClusterOptions
	// Progress, if set, is told what is being fetched and started.
	Progress io.Writer
}

// ClusterOptions describes one cluster.
type ClusterOptions struct {
	Name string
	// Nodes is how many nodes to start with. They are named NAME-0, NAME-1 and so on.
	Nodes int
	// NodeCPU is the number of CPUs of each of those nodes; 64 by default.
	NodeCPU int
	// APIOnly starts nothing but the API server, so no pod is made and no garbage is collected.
	APIOnly bool
	// AggregatedAPIs lets the API server call a Service of type ExternalName that names localhost.
	AggregatedAPIs bool
	// ExtraControllers are run besides the usual ones, such as "horizontal-pod-autoscaler-controller".
	ExtraControllers []string
	// APIServerFlags and ControllerFlags are added to those of kube-apiserver and kube-controller-manager.
	APIServerFlags, ControllerFlags []string
}

// Fleet is a running set of clusters that share one etcd.
type Fleet struct {
	// Group has the folder of logs and kubeconfigs, and runs further programs.
	*process.Group
	// Host is nil if none was asked for.
	Host *Cluster
	// Members are in the order of Options.Members.
	Members []*Cluster

	programs    programs.Paths
	credentials *controlplane.Credentials
	etcd        *Process
	etcdURL     string
}

// Start fetches any missing programs, and returns once every cluster works. The context bounds only the start: the
// fleet runs until Stop, or until this process ends in any way.
func Start(ctx context.Context, options Options) (*Fleet, error) {
	if options.Host != nil {
		host := *options.Host
		host.Name = cmp.Or(host.Name, "host")
		options.Host = &host
	}
	if options.Progress == nil {
		options.Progress = io.Discard
	}
	names := options.clusterNames()
	if err := controlplane.ValidateNames(names); err != nil {
		return nil, err
	}
	paths, err := programs.Fleet(ctx, options.Progress)
	if err != nil {
		return nil, err
	}
	group, err := process.NewGroup("shoal-sandbox-")
	if err != nil {
		return nil, err
	}

	f := &Fleet{Group: group, programs: paths}
	began := time.Now()
	fmt.Fprintf(options.Progress, "Starting %s\n", strings.Join(names, ", "))
	if err := f.boot(ctx, options); err != nil {
		f.Stop()
		return nil, err
	}
	fmt.Fprintf(options.Progress, "Started in %.1fs; logs are in %s\n", time.Since(began).Seconds(), f.Dir)
	return f, nil
}

func (o Options) clusterNames() (names []string) {
	if o.Host != nil {
		names = append(names, o.Host.Name)
	}
	for _, member := range o.Members {
		names = append(names, member.Name)
	}
	return names
}

func (f *Fleet) boot(ctx context.Context, options Options) (err error) {
	if f.credentials, err = controlplane.NewCredentials(f.Dir); err != nil {
		return err
	}
	if err := os.WriteFile(f.Path(auditPolicyFile), auditPolicy, 0o600); err != nil {
		return err
	}
	if err := os.WriteFile(f.Path(stagesFile), stages, 0o600); err != nil {
		return err
	}
	if err := f.startEtcd(ctx); err != nil {
		return err
	}

	group, ctx := errgroup.WithContext(ctx)
	start := func(options ClusterOptions, runsPods bool) *Cluster {
		c := &Cluster{Name: options.Name, fleet: f, options: options, runsPods: runsPods && !options.APIOnly}
		group.Go(func() error { return c.boot(ctx) })
		return c
	}
	if options.Host != nil {
		f.Host = start(*options.Host, options.Host.Nodes > 0)
	}
	for _, member := range options.Members {
		f.Members = append(f.Members, start(member, true))
	}
	return group.Wait()
}

// Member returns the member of that name. It panics if there is none, which is a mistake in the caller.
func (f *Fleet) Member(name string) *Cluster {
	for _, member := range f.Members {
		if member.Name == name {
			return member
		}
	}
	panic(fmt.Sprintf("the fleet has no member %q", name))
}

// Stop ends every process of the fleet and removes its folder. It may be called again, and on a nil Fleet.
func (f *Fleet) Stop() {
	if f != nil {
		f.Group.Stop()
	}
}
