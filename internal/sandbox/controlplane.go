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
)

const controlPlaneKubeconfig = "control-plane.kubeconfig"

var (
	baseControllers = []string{
		"namespace", "garbagecollector", "serviceaccount", "serviceaccount-token", "clusterrole-aggregation",
	}
	podControllers = []string{
		"deployment", "replicaset", "replicationcontroller", "statefulset", "daemonset", "resourcequota", "disruption",
		"podgc", "persistentvolume-binder", "pvc-protection", "pv-protection",
	}
)

func (f *Fleet) startEtcd(ctx context.Context) error {
	address, err := f.FreeAddress()
	if err != nil {
		return err
	}
	f.etcdURL = "http://" + address
	f.etcd, err = f.Run("etcd", f.programs.Etcd,
		"--data-dir="+f.path("etcd"), "--unsafe-no-fsync", "--log-level=warn",
		"--listen-client-urls="+f.etcdURL, "--advertise-client-urls="+f.etcdURL, "--listen-peer-urls=http://127.0.0.1:0")
	if err != nil {
		return err
	}
	// An API server that finds the port closed backs off for longer than this takes.
	return await(ctx, "etcd", func(ctx context.Context) error {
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
	return await(ctx, "the API server of "+c.Name, func(ctx context.Context) error {
		if err := c.Clientset.Discovery().RESTClient().Get().AbsPath("/readyz").MaxRetries(0).Do(ctx).Error(); err != nil {
			return err
		}
		// The system namespaces are made in the background, and readiness does not wait for them.
		_, err := c.Clientset.CoreV1().Namespaces().Get(ctx, corev1.NamespaceDefault, metav1.GetOptions{})
		return err
	}, c.apiServer, c.fleet.etcd)
}

// RestartAPIServer kills the API server, which ends every watch, and waits until a new one is ready.
func (c *Cluster) RestartAPIServer(ctx context.Context) error {
	c.StopAPIServer()
	return c.StartAPIServer(ctx)
}

func (c *Cluster) apiServerFlags() []string {
	cert, key := c.fleet.credentials.certFile, c.fleet.credentials.keyFile
	host, port, _ := strings.Cut(c.address, ":")
	// No node controller would lift the taint, and without controllers no namespace has its default account.
	disabledAdmission := "TaintNodesByCondition"
	if c.options.APIOnly {
		disabledAdmission += ",ServiceAccount"
	}
	return append([]string{
		"--etcd-servers=" + c.fleet.etcdURL, "--etcd-prefix=/" + c.Name,
		"--bind-address=" + host, "--advertise-address=" + host, "--secure-port=" + port,
		"--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.96.0.0/16",
		"--tls-cert-file=" + cert, "--tls-private-key-file=" + key,
		"--token-auth-file=" + c.path("tokens.csv"), "--authorization-mode=RBAC",
		"--service-account-key-file=" + key, "--service-account-signing-key-file=" + key,
		"--service-account-issuer=https://" + c.Name + ".invalid",
		"--disable-admission-plugins=" + disabledAdmission, "--profiling=false",
		"--audit-policy-file=" + c.fleet.path(auditPolicyFile), "--audit-log-path=" + c.path(auditLogFile),
		"--audit-log-maxsize=100000",
		// The aggregation layer.
		"--proxy-client-cert-file=" + cert, "--proxy-client-key-file=" + key,
		"--requestheader-client-ca-file=" + cert, "--requestheader-allowed-names=" + certificateName,
		"--requestheader-username-headers=X-Remote-User", "--requestheader-group-headers=X-Remote-Group",
		"--requestheader-extra-headers-prefix=X-Remote-Extra-",
	}, c.options.APIServerFlags...)
}

// StopControllers kills the controller manager, the scheduler and kwok. The API server goes on, but nothing acts on
// what it is told.
func (c *Cluster) StopControllers() {
	for _, process := range c.controllers {
		process.Kill()
	}
	c.controllers = nil
}

// StartControllers undoes StopControllers. It does not wait for them to catch up.
func (c *Cluster) StartControllers() error {
	c.StopControllers()
	start := func(name, program string, flags ...string) error {
		process, err := c.run(name, program, append(flags, "--kubeconfig="+c.path(controlPlaneKubeconfig)))
		if err == nil {
			c.controllers = append(c.controllers, process)
		}
		return err
	}
	common := []string{"--leader-elect=false", "--secure-port=0", "--kube-api-qps=2000", "--kube-api-burst=4000"}
	controllers := slices.Concat(baseControllers, c.options.ExtraControllers)
	if c.runsPods {
		controllers = append(controllers, podControllers...)
		// The scheduler can miss that a claim was bound, and by default looks at the pod again only after five minutes.
		flags := append([]string{"--pod-max-in-unschedulable-pods-duration=5s"}, common...)
		if err := start("scheduler", c.fleet.programs.Scheduler, flags...); err != nil {
			return err
		}
		if err := start("kwok", c.fleet.programs.Kwok, "--config="+c.fleet.path(stagesFile), "--cidr=10.128.0.0/12",
			"--manage-nodes-with-label-selector=!"+nodeDownLabel); err != nil {
			return err
		}
	}
	return start("controller-manager", c.fleet.programs.ControllerManager, slices.Concat(common, []string{
		"--controllers=" + strings.Join(controllers, ","),
		"--service-account-private-key-file=" + c.fleet.credentials.keyFile,
		"--root-ca-file=" + c.fleet.credentials.certFile,
		"--flex-volume-plugin-dir=" + c.path("flex-volumes"), // the default is a system folder, which it would create
	}, c.options.ControllerFlags)...)
}

// awaitControllers waits until each program that StartControllers started has been seen to work.
func (c *Cluster) awaitControllers(ctx context.Context) error {
	needed := append(slices.Clone(c.controllers), c.apiServer)
	err := await(ctx, "the controllers of "+c.Name, func(ctx context.Context) error {
		return c.Client.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: "default"}, &corev1.ServiceAccount{})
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
	err = await(ctx, "a first pod to run in "+c.Name, func(ctx context.Context) error {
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
