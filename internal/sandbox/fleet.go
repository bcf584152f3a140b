package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/validation"

	"shoal.dev/shoal/internal/sandbox/programs"
)

// keepVariable names the environment variable that keeps a fleet's folder after the fleet has ended.
const keepVariable = "SHOAL_SANDBOX_KEEP"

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
	// ExtraControllers are run besides the usual ones, such as "horizontal-pod-autoscaler-controller".
	ExtraControllers []string
	// APIServerFlags and ControllerFlags are added to those of kube-apiserver and kube-controller-manager.
	APIServerFlags, ControllerFlags []string
}

// Fleet is a running set of clusters that share one etcd.
type Fleet struct {
	// Dir holds the logs and kubeconfigs.
	Dir string
	// Host is nil if none was asked for.
	Host *Cluster
	// Members are in the order of Options.Members.
	Members []*Cluster

	programs    programs.Paths
	credentials *credentials
	etcd        *Process
	etcdURL     string
	reaper      *reaper

	mu       sync.Mutex
	stopped  bool
	cleanups []func()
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
	names, err := options.clusterNames()
	if err != nil {
		return nil, err
	}
	paths, err := programs.Fleet(ctx, options.Progress)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "shoal-sandbox-")
	if err != nil {
		return nil, err
	}
	reaper, err := startReaper(dir, os.Getenv(keepVariable) != "")
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}

	f := &Fleet{Dir: dir, programs: paths, reaper: reaper}
	began := time.Now()
	fmt.Fprintf(options.Progress, "Starting %s\n", strings.Join(names, ", "))
	if err := f.boot(ctx, options); err != nil {
		f.Stop()
		return nil, err
	}
	fmt.Fprintf(options.Progress, "Started in %.1fs; logs are in %s\n", time.Since(began).Seconds(), dir)
	return f, nil
}

func (o Options) clusterNames() ([]string, error) {
	clusters := o.Members
	if o.Host != nil {
		clusters = append([]ClusterOptions{*o.Host}, clusters...)
	}
	if len(clusters) == 0 {
		return nil, errors.New("a fleet needs a host or a member")
	}
	var names []string
	for _, c := range clusters {
		if len(validation.IsDNS1123Label(c.Name)) > 0 {
			return nil, fmt.Errorf("cluster name %q is not a DNS label, such as east-1", c.Name)
		}
		if slices.Contains(names, c.Name) {
			return nil, fmt.Errorf("two clusters are named %q", c.Name)
		}
		names = append(names, c.Name)
	}
	return names, nil
}

func (f *Fleet) boot(ctx context.Context, options Options) (err error) {
	if f.credentials, err = newCredentials(f.Dir); err != nil {
		return err
	}
	if err := os.WriteFile(f.path(auditPolicyFile), auditPolicy, 0o600); err != nil {
		return err
	}
	if err := os.WriteFile(f.path(stagesFile), stages, 0o600); err != nil {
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
	if f == nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.stopped {
		return
	}
	f.stopped = true
	for _, cleanup := range slices.Backward(f.cleanups) {
		cleanup()
	}
	f.reaper.finish()
}

// onStop has Stop call cleanup, or calls it now if the fleet has stopped.
func (f *Fleet) onStop(cleanup func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.stopped {
		cleanup()
		return
	}
	f.cleanups = append(f.cleanups, cleanup)
}

func (f *Fleet) path(name string) string {
	return filepath.Join(f.Dir, name)
}
