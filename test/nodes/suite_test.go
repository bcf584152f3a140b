// Package nodes_test runs Shoal from its image, on a fleet with real nodes. It needs Linux and root, so it runs only
// under `make test-nodes`. Each spec has a namespace of its own, and must leave the fleet as it found it.
package nodes_test

import (
	"context"
	"flag"
	"os"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework/nodes"
	"shoal.dev/shoal/test/framework/programs"
)

// basic labels the specs that run on the oldest Kubernetes too.
const basic = "basic"

var oldest = flag.Bool("oldest", false, "run only the basic specs, on the oldest Kubernetes that Shoal supports")

var (
	// fleet has a host, and the members a and b of one node, and c of two. Only a is ever made unreachable: Shoal holds
	// failover back when most members fall silent within a minute.
	fleet *nodes.Fleet
	shoal *nodes.Shoal
	// namespace is the running spec's.
	namespace string
	ctx       = context.Background()
)

func TestNodes(t *testing.T) {
	if os.Getenv("SHOAL_TEST_NODES") == "" {
		t.Skip("needs root: run make test-nodes")
	}
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(2 * time.Minute)
	SetDefaultEventuallyPollingInterval(200 * time.Millisecond)
	SetDefaultConsistentlyPollingInterval(200 * time.Millisecond)
	config, _ := GinkgoConfiguration()
	if *oldest {
		config.LabelFilter = basic
	}
	RunSpecs(t, "Real nodes", config)
}

var _ = BeforeSuite(func() {
	options := nodes.Options{
		Host:     nodes.ClusterOptions{Name: "host"},
		Members:  []nodes.ClusterOptions{{Name: "a"}, {Name: "b"}, {Name: "c", Nodes: 2}},
		Progress: GinkgoWriter,
	}
	if *oldest {
		options.Kubernetes = programs.OldestKubernetes
	}
	var err error
	fleet, err = nodes.Start(ctx, options)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(fleet.Stop)
	shoal, err = fleet.InstallShoal(ctx, nodes.ShoalOptions{
		AllowKinds: []string{"Role", "RoleBinding"},
		// The wait doubles with each outage, to at most 16 times this.
		ControllerFlags: []string{"--member-stable-after=500ms", "--v=1"},
	})
	Expect(err).NotTo(HaveOccurred())
})

var _ = BeforeEach(func() {
	created := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "spec-"}}
	Expect(fleet.Host.Client.Create(ctx, created)).To(Succeed())
	namespace = created.Name
	DeferCleanup(tidyUp)
})

var _ = JustAfterEach(func() {
	if !CurrentSpecReport().Failed() {
		return
	}
	GinkgoWriter.Println(fleet.Host.Kubectl(ctx, "get", "fleetapplications,fleetdeployments,fleetstatefulsets,migrations,memberclusters", "-n", namespace,
		"-o", `jsonpath={range .items[*]}{.kind}/{.metadata.name}: {.status}{"\n"}{end}`))
	for _, member := range fleet.Members {
		GinkgoWriter.Println(member.Kubectl(ctx, "get", "pods", "-n", namespace, "-o", "wide"))
	}
	GinkgoWriter.Println(shoal.Log(ctx))
})

// tidyUp removes the spec's workloads. Their pods stop while the next spec begins.
func tidyUp() {
	Expect(shoal.AwaitMembers(ctx)).To(Succeed())
	for _, kind := range []client.Object{&v1.Migration{}, &v1.FleetDeployment{}, &v1.FleetStatefulSet{}, &v1.FleetApplication{}} {
		Expect(fleet.Host.Client.DeleteAllOf(ctx, kind, client.InNamespace(namespace))).To(Succeed())
	}
}
