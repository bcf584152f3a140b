// Package e2e_test runs the real binary on one local fleet, under the shipped roles. Each spec has a namespace of its
// own, and must leave the fleet as it found it.
package e2e_test

import (
	"context"
	"os"
	"regexp"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework"
	"shoal.dev/shoal/test/framework/sandbox"
)

var (
	// fleet has the members a, b and c, each in a region of its name, with three nodes of 8 CPUs.
	fleet *framework.Framework
	// namespace is the running spec's. It exists on the host only.
	namespace string
	ctx       = context.Background()
)

func TestE2E(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	SetDefaultConsistentlyDuration(1500 * time.Millisecond)
	SetDefaultConsistentlyPollingInterval(100 * time.Millisecond)
	RunSpecs(t, "End to end")
}

var _ = BeforeSuite(func() {
	options := framework.Options{
		Host: sandbox.ClusterOptions{AggregatedAPIs: true, ExtraControllers: []string{"horizontal-pod-autoscaler-controller", "cronjob", "ttl-after-finished"},
			ControllerFlags: []string{"--horizontal-pod-autoscaler-sync-period=200ms"}},
		// The wait doubles with each outage, to at most 16 times this.
		ControllerFlags: []string{"--member-stable-after=100ms", "--v=1"},
		Labels:          map[string]string{},
		Progress:        GinkgoWriter,
	}
	for _, name := range []string{"a", "b", "c"} {
		options.Members = append(options.Members, sandbox.ClusterOptions{Name: name, Nodes: 3, NodeCPU: 8})
		options.Labels[name] = corev1.LabelTopologyRegion + "=" + name
	}
	var err error
	fleet, err = framework.Start(ctx, options)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(fleet.Stop)
	// controller-runtime recovers from a panic and tries again, so a spec can pass in spite of one.
	DeferCleanup(func() {
		log, err := os.ReadFile(fleet.Controller.LogPath)
		Expect(err).NotTo(HaveOccurred())
		Expect(regexp.MustCompile(`.*Observed a panic.*`).FindString(string(log))).To(BeEmpty())
	})
})

var _ = BeforeEach(func() {
	created := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "spec-"}}
	Expect(fleet.Host.Client.Create(ctx, created)).To(Succeed())
	namespace = created.Name
	DeferCleanup(tidyUp)
})

var _ = JustAfterEach(func() {
	if CurrentSpecReport().Failed() {
		objects, _ := fleet.Host.Kubectl("get", "fleetapplications,fleetdeployments,fleetreplicasets,fleetstatefulsets,migrations,jobs", "-n", namespace, "-o",
			`jsonpath={range .items[*]}{.kind}/{.metadata.name}: {.status}{"\n"}{end}`)
		GinkgoWriter.Println(objects, fleet.Controller.Tail())
	}
})

// skipIfShort is for a spec that takes long only because it repeats what shorter ones do. make test-race leaves it out.
func skipIfShort() {
	if testing.Short() {
		Skip("takes long")
	}
}

// tidyUp mends the links, and removes the spec's workloads and their pods, so that the next spec has all the room.
func tidyUp() {
	for _, cluster := range append([]*sandbox.Cluster{fleet.Host}, fleet.Members...) {
		cluster.Link.Heal()
	}
	select {
	case <-fleet.Controller.Done():
		Expect(fleet.StartController()).To(Succeed())
	default:
	}
	Expect(fleet.AwaitMembers(ctx)).To(Succeed())

	in := client.InNamespace(namespace)
	for _, kind := range []client.Object{&v1.Migration{}, &v1.FleetDeployment{}, &v1.FleetReplicaSet{}, &v1.FleetStatefulSet{}, &v1.FleetApplication{},
		&batchv1.CronJob{}, &batchv1.Job{}} {
		Expect(fleet.Host.Client.DeleteAllOf(ctx, kind, in, client.PropagationPolicy(metav1.DeletePropagationBackground))).To(Succeed())
	}
	Eventually(func(g Gomega) {
		for _, list := range []client.ObjectList{&v1.MigrationList{}, &v1.FleetDeploymentList{}, &v1.FleetReplicaSetList{}, &v1.FleetStatefulSetList{},
			&batchv1.JobList{}} {
			g.Expect(fleet.Host.Client.List(ctx, list, in)).To(Succeed())
			g.Expect(list).To(HaveField("Items", BeEmpty()))
		}
	}).Should(Succeed())
	for _, member := range fleet.Members {
		for _, kind := range []client.Object{&appsv1.Deployment{}, &appsv1.ReplicaSet{}, &appsv1.StatefulSet{}, &appsv1.DaemonSet{},
			&corev1.ReplicationController{}} {
			Expect(member.Client.DeleteAllOf(ctx, kind, in, client.PropagationPolicy(metav1.DeletePropagationBackground))).To(Succeed())
		}
	}
	Eventually(func() ([]framework.Pod, error) {
		left := pods()
		for _, member := range fleet.Members {
			if err := member.Client.DeleteAllOf(ctx, &corev1.Pod{}, in, client.GracePeriodSeconds(0)); err != nil {
				return nil, err
			}
		}
		return left, nil
	}).Should(BeEmpty())
}
