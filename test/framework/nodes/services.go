package nodes

import (
	"fmt"
	"strings"

	"k8s.io/apiserver/pkg/authentication/user"

	"shoal.dev/shoal/test/framework/controlplane"
)

const etcdURL = "http://127.0.0.1:2379"

// service is a program that a node runs from its boot on.
type service struct {
	program string
	flags   []string
}

// earlyServices need no API server.
func (n *Node) earlyServices() []service {
	services := []service{{"containerd", []string{"--config=" + n.path("config", "containerd.toml")}}}
	if !n.runsControlPlane() {
		return services
	}
	c, credentials := n.cluster, n.fleet.credentials
	return append(services,
		service{"etcd", controlplane.EtcdFlags("/var/lib/etcd", etcdURL)},
		service{"kube-apiserver", append(credentials.APIServerFlags(c.Name, c.path("tokens.csv")),
			"--etcd-servers="+etcdURL, "--advertise-address="+n.Address.String(), fmt.Sprint("--secure-port=", apiServerPort),
			"--service-cluster-ip-range="+c.addresses.services().String(), "--enable-aggregator-routing",
			"--authorization-mode=Node,RBAC", "--enable-admission-plugins=NodeRestriction",
			"--kubelet-client-certificate="+credentials.CertFile, "--kubelet-client-key="+credentials.KeyFile,
			"--kubelet-certificate-authority="+credentials.CertFile, "--kubelet-preferred-address-types=InternalIP")},
	)
}

// lateServices would back off, or exit, if they found no API server. The kubelet is started apart from them.
func (n *Node) lateServices() []service {
	c := n.cluster
	proxy := service{"kube-proxy", []string{
		"--kubeconfig=" + c.kubeconfigOf(user.KubeProxy), "--proxy-mode=nftables", "--cluster-cidr=" + c.addresses.pods().String(),
		"--conntrack-max-per-core=0", // the size of that table is a global setting
		"--oom-score-adj=0",
	}}
	if strings.HasPrefix(n.fleet.programs.KubernetesVersion, "1.30.") {
		proxy.flags = append(proxy.flags, "--feature-gates=NFTablesProxyMode=true")
	}
	if !n.runsControlPlane() {
		return []service{proxy}
	}
	kubeconfig := "--kubeconfig=" + c.Kubeconfig
	return []service{proxy,
		{"coredns", []string{"-conf=" + n.path("config", "Corefile")}},
		{"kube-scheduler", append(controlplane.SchedulerFlags(), kubeconfig)},
		// By default a dead kubelet is noticed after 50 s, which a test would only wait out.
		{"kube-controller-manager", append(n.fleet.credentials.ControllerManagerFlags("/run/volume-plugins"), kubeconfig,
			"--node-monitor-period=2s", "--node-monitor-grace-period=20s")},
	}
}

func (n *Node) kubeletService() service {
	return service{"kubelet", []string{
		"--config=" + n.path("config", "kubelet.yaml"), "--kubeconfig=" + n.cluster.kubeconfigOf(n.user()), "--node-ip=" + n.Address.String(),
	}}
}
