package programs

import (
	"cmp"
	"context"
	"io"
	"maps"
	"path/filepath"
)

var (
	containerd = bundle{
		name: "containerd", version: containerdVersion,
		module: "github.com/containerd/containerd/v2",
		commands: map[string]string{
			"containerd":              "cmd/containerd",
			"containerd-shim-runc-v2": "cmd/containerd-shim-runc-v2",
			"ctr":                     "cmd/ctr",
		},
		tags:   "no_btrfs,no_devmapper,no_zfs,no_aufs",
		advice: "check that go can download modules",
	}
	// runc needs cgo and libseccomp, so it is not built here.
	runc = bundle{
		name: "runc", version: runcVersion,
		conda: []string{"runc"}, commands: map[string]string{"runc": ""},
		advice: "install micromamba",
	}
	cni = bundle{
		name: "cni-plugins", version: cniVersion,
		conda: []string{"cni-plugins"}, folder: "lib/cni",
		module: "github.com/containernetworking/plugins",
		commands: map[string]string{
			"ptp":        "plugins/main/ptp",
			"loopback":   "plugins/main/loopback",
			"host-local": "plugins/ipam/host-local",
		},
		advice: "install micromamba",
	}
	// CoreDNS is not built here, because its plugins bring the libraries of several cloud providers.
	coreDNS = bundle{
		name: "coredns", version: coreDNSVersion,
		conda: []string{"coredns"}, commands: map[string]string{"coredns": ""},
		advice: "install micromamba",
	}
)

// NodeDirs says in which folders the programs of a fleet with real nodes are.
type NodeDirs struct {
	// KubernetesVersion is that of the programs in Kubernetes: the control plane, kubelet, kube-proxy and kubectl.
	KubernetesVersion                                string
	Kubernetes, Etcd, Containerd, Runc, CNI, CoreDNS string
}

// Find returns the path of a program other than a CNI plugin. It returns the bare name if no folder has it.
func (d NodeDirs) Find(name string) string {
	for _, dir := range d.Path() {
		if path := filepath.Join(dir, name); isProgram(path) {
			return path
		}
	}
	return name
}

// Path lists the folders that belong on a node's PATH.
func (d NodeDirs) Path() []string {
	return []string{d.Kubernetes, d.Etcd, d.Containerd, d.Runc, d.CoreDNS}
}

// Nodes finds the programs of a fleet with real nodes in the cache, which it fills as needed. An empty version of
// Kubernetes means the pinned one.
func Nodes(ctx context.Context, version string, progress io.Writer) (dirs NodeDirs, err error) {
	// This shares its folder with the local fleet's Kubernetes. The conda-forge package of the servers brings these two.
	withNode := kubernetes
	withNode.version, withNode.advice = cmp.Or(version, kubernetesVersion), "install micromamba"
	withNode.commands = map[string]string{"kubelet": "cmd/kubelet", "kube-proxy": "cmd/kube-proxy"}
	maps.Copy(withNode.commands, kubernetes.commands)

	dirs.KubernetesVersion = withNode.version
	for _, each := range []struct {
		from bundle
		dir  *string
	}{
		{withNode, &dirs.Kubernetes}, {runc, &dirs.Runc}, {cni, &dirs.CNI}, {coreDNS, &dirs.CoreDNS},
		{etcd, &dirs.Etcd}, {containerd, &dirs.Containerd},
	} {
		if *each.dir, err = each.from.ensure(ctx, progress); err != nil {
			return NodeDirs{}, err
		}
	}
	return dirs, nil
}
