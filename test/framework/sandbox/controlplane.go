package sandbox

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/test/framework/controlplane"
	"shoal.dev/shoal/test/framework/process"
)

const controlPlaneKubeconfig = "control-plane.kubeconfig"

var (
	baseControllers = []string{
		"namespace", "garbagecollector", "serviceaccount", "serviceaccount-token", "clusterrole-aggregation",
	}
	podControllers = []string{
		"deployment", "replicaset", "replicationcontroller", "statefulset", "daemonset", "job", "resourcequota", "disruption",
		"podgc", "persistentvolume-binder", "pvc-protection", "pv-protection",
	}
)

func (f *Fleet) startEtcd(ctx context.Context) error {
	address, err := f.FreeAddress()
	if err != nil {
		return err
	}
	f.etcdURL = "http://" + address
	f.etcd, err = f.Run("etcd", f.programs.Etcd, controlplane.EtcdFlags(f.Path("etcd"), f.etcdURL)...)
	if err != nil {
		return err
	}
	// An API server that finds the port closed backs off for longer than this takes.
	return process.Await(ctx, "etcd", func(ctx context.Context) error {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", address)
		if err != nil {
			return err
		}
		return conn.Close()
	}, f.etcd)
}

// StopAPIServer kills the API server. What it has stored stays.
func (c *Cluster) StopAPIServer() {
	if c.apiServer != nil {
		c.apiServer.Kill()
		c.apiServer = nil
	}
}

// StartAPIServer starts the API server at its usual address unless it runs, and waits until it is ready.
func (c *Cluster) StartAPIServer(ctx context.Context) (err error) {
	if c.apiServer == nil {
		if c.apiServer, err = c.run("apiserver", c.fleet.programs.APIServer, c.apiServerFlags()); err != nil {
			return err
		}
	}
	return process.Await(ctx, "the API server of "+c.Name, func(ctx context.Context) error {
		return controlplane.CheckAPIServer(ctx, c.Clientset)
	}, c.apiServer, c.fleet.etcd)
}

// RestartAPIServer kills the API server, which ends every watch, and waits until a new one is ready.
func (c *Cluster) RestartAPIServer(ctx context.Context) error {
	c.StopAPIServer()
	return c.StartAPIServer(ctx)
}

func (c *Cluster) apiServerFlags() []string {
	host, port, _ := strings.Cut(c.address, ":")
	// No node controller would lift the taint, and without controllers no namespace has its default account.
	disabledAdmission := "TaintNodesByCondition"
	if c.options.APIOnly {
		disabledAdmission += ",ServiceAccount"
	}
	return slices.Concat(c.fleet.credentials.APIServerFlags(c.Name, c.path("tokens.csv")), []string{
		"--etcd-servers=" + c.fleet.etcdURL, fmt.Sprintf("--etcd-prefix=/%s-%d", c.Name, c.rebuilds), c.routingFlag,
		"--bind-address=" + host, "--advertise-address=" + host, "--secure-port=" + port,
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/16",
		"--authorization-mode=RBAC", "--disable-admission-plugins=" + disabledAdmission,
		"--audit-policy-file=" + c.fleet.Path(auditPolicyFile), "--audit-log-path=" + c.path(auditLogFile),
		"--audit-log-maxsize=100000",
	}, c.options.APIServerFlags)
}

// StopControllers kills the controller manager, the scheduler and kwok. The API server goes on, but nothing acts on
// what it is told.
func (c *Cluster) StopControllers() {
	for _, controller := range c.controllers {
		controller.Kill()
	}
	c.controllers = nil
}

// StartControllers undoes StopControllers. It does not wait for them to catch up.
func (c *Cluster) StartControllers() error {
	c.StopControllers()
	start := func(name, program string, flags ...string) error {
		controller, err := c.run(name, program, append(flags, "--kubeconfig="+c.path(controlPlaneKubeconfig)))
		if err == nil {
			c.controllers = append(c.controllers, controller)
		}
		return err
	}
	rateLimits := []string{"--kube-api-qps=2000", "--kube-api-burst=4000"}
	controllers := slices.Concat(baseControllers, c.options.ExtraControllers)
	if c.runsPods {
		controllers = append(controllers, podControllers...)
		flags := append(controlplane.SchedulerFlags(), rateLimits...)
		if err := start("scheduler", c.fleet.programs.Scheduler, flags...); err != nil {
			return err
		}
		if err := start("kwok", c.fleet.programs.Kwok, "--config="+c.fleet.Path(stagesFile), "--cidr=10.128.0.0/12",
			"--manage-nodes-with-label-selector=!"+nodeDownLabel); err != nil {
			return err
		}
	}
	return start("controller-manager", c.fleet.programs.ControllerManager, slices.Concat(
		c.fleet.credentials.ControllerManagerFlags(c.path("flex-volumes")), rateLimits,
		[]string{"--controllers=" + strings.Join(controllers, ",")}, c.options.ControllerFlags)...)
}

// awaitControllers waits until each program that StartControllers started has been seen to work.
func (c *Cluster) awaitControllers(ctx context.Context) error {
	needed := append(slices.Clone(c.controllers), c.apiServer)
	err := process.Await(ctx, "the controllers of "+c.Name, func(ctx context.Context) error {
		return controlplane.CheckControllers(ctx, c.Clientset)
	}, needed...)
	if err != nil || !c.runsPods || c.options.Nodes == 0 {
		return err
	}

	probe := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceSystem, Name: "sandbox-probe"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "probe", Image: "example.com/probe:1"}}},
	}
	if err := c.Client.Create(ctx, probe); err != nil {
		return fmt.Errorf("creating a first pod in %s: %w", c.Name, err)
	}
	err = process.Await(ctx, "a first pod to run in "+c.Name, func(ctx context.Context) error {
		if err := c.Client.Get(ctx, client.ObjectKeyFromObject(probe), probe); err != nil {
			return err
		}
		if probe.Status.Phase != corev1.PodRunning {
			return fmt.Errorf("it is %s", probe.Status.Phase)
		}
		return nil
	}, needed...)
	if err != nil {
		return err
	}
	return c.Client.Delete(ctx, probe, client.GracePeriodSeconds(0))
}

func (c *Cluster) run(name, program string, flags []string) (*Process, error) {
	cmd := exec.Command(program, flags...)
	// Fewer collections make the start cheaper. Kwok would otherwise also read the user's own configuration.
	cmd.Env = append(os.Environ(), "GOGC=300", "KWOK_WORKDIR="+c.path("kwok"))
	return c.fleet.RunCommand(c.Name+"-"+name, cmd)
}
