// Package upgrade_test upgrades a fleet from the released commit to the present code.
//
// To cover a further workload or dependency, add it to a file in testdata. It must be valid for the released commit,
// and reach member a or b.
package upgrade_test

import (
	"context"
	"maps"
	"syscall"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework"
	"shoal.dev/shoal/test/framework/sandbox"
)

const (
	namespace           = "shop"
	defaultIngressClass = `{apiVersion: networking.k8s.io/v1, kind: IngressClass, spec: {controller: example.com/alb},
metadata: {name: alb, annotations: {ingressclass.kubernetes.io/is-default-class: "true"}}}`
)

var (
	ctx   = context.Background()
	fleet *framework.Framework
	// applied holds the objects of testdata.
	applied []*unstructured.Unstructured
	// before and after are taken at rest, under the released controller and under the present one.
	before, after snapshot
)

type snapshot struct{ stored, revisions, copies, pods objects }

func takeSnapshot() snapshot {
	return snapshot{stored: onHost(shoalKinds()...), revisions: onHost(revisionKind), copies: inMembers(), pods: list(fleet.Members, podKind)}
}

func TestUpgrade(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	SetDefaultEventuallyPollingInterval(100 * time.Millisecond)
	RunSpecs(t, "Upgrade")
}

func shoal(args ...string) {
	GinkgoHelper()
	Expect(fleet.Shoal(ctx, args...)).Error().NotTo(HaveOccurred())
}

var _ = BeforeSuite(func() {
	By("building both versions")
	released, err := releasedBinary(releasedCommit)
	Expect(err).NotTo(HaveOccurred())
	present, err := framework.Build(ctx, GinkgoT().TempDir())
	Expect(err).NotTo(HaveOccurred())

	By("installing the released version, and joining with it")
	fleet, err = framework.Start(ctx, framework.Options{Binary: released, AllowNamespaces: namespace, Progress: GinkgoWriter,
		Members: []sandbox.ClusterOptions{{Name: "a", Nodes: 2}, {Name: "b", Nodes: 2}, {Name: "c", Nodes: 2}}})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(fleet.Stop)
	// The host has no nodes, so this Deployment is only stored and upgraded. The test runs the controller in its place.
	shoal("install", "--image", "example.com/shoal:released")

	By("using every kind")
	Expect(fleet.Host.Kubectl("create", "namespace", namespace)).Error().NotTo(HaveOccurred())
	Expect(fleet.Host.KubectlWithInput(defaultIngressClass, "create", "-f", "-")).Error().NotTo(HaveOccurred())
	Eventually(fleet.Host.Kubectl).WithArguments("create", "ingress", "probe", "--default-backend=web:80", "--dry-run=server", "-o", "yaml").
		Should(ContainSubstring("ingressClassName"))
	Expect(framework.DependOn("testdata")).To(Succeed())
	created, err := fleet.Host.Kubectl("apply", "-n", namespace, "-f", "testdata", "-o", "json")
	Expect(err).NotTo(HaveOccurred())
	all := &unstructured.UnstructuredList{}
	Expect(all.UnmarshalJSON([]byte(created))).To(Succeed())
	for _, object := range all.Items {
		applied = append(applied, &object)
	}
	awaitSettled()
	migrate("a", "b")
	shoal("drain", "c", "--timeout", "1m")
	awaitPass("released")
	before = takeSnapshot()

	By("upgrading")
	fleet.Binary = present
	shoal("install", "--image", "example.com/shoal:present")
	Expect(fleet.Controller.Signal(syscall.SIGTERM)).To(Succeed())
	Eventually(fleet.Controller.Done()).Should(BeClosed())
	Expect(fleet.StartController()).To(Succeed())
	awaitPass("present")
	after = takeSnapshot()
})

var _ = JustAfterEach(func() {
	if CurrentSpecReport().Failed() {
		GinkgoWriter.Println(fleet.Controller.Tail())
	}
})

var _ = Describe("An upgrade", func() {
	It("restarts and moves no pod", func() {
		Expect(before.pods).To(ContainElement(WithTransform((*unstructured.Unstructured).GetLabels, HaveKey(v1.LabelStandbyFor))))
		Expect(after.pods.uids()).To(BeComparableTo(before.pods.uids()))
	})

	It("changes no copy's template or count", func() {
		Expect(before.copies.changesIn(after.copies, "", "spec", "template")).To(BeEmpty())
		Expect(before.copies.changesIn(after.copies, "", "spec", "replicas")).To(BeEmpty())
	})

	It("recreates no copy, claim or dependency", func() {
		Expect(before.copies.changesIn(after.copies, "", "metadata", "uid")).To(BeEmpty())
	})

	It("keeps the Services' addresses and ports", func() {
		Expect(before.copies.changesIn(after.copies, "Service", "spec")).To(BeEmpty())
	})

	It("keeps the class that the host filled in for an Ingress, also through a later change", func() {
		Expect(fleet.Host.Kubectl("label", "-n", namespace, "ingress/web", "edited=yes")).Error().NotTo(HaveOccurred())
		Eventually(fleet.Member("a").Kubectl).
			WithArguments("get", "-n", namespace, "ingress/web", "-o", "jsonpath={.metadata.labels.edited} {.spec.ingressClassName}").Should(Equal("yes alb"))
	})

	It("keeps the revisions' names", func() {
		Expect(before.stored.changesIn(after.stored, "", "status", "updateRevision")).To(BeEmpty())
		Expect(before.revisions).NotTo(BeEmpty())
		Expect(after.revisions.uids()).To(BeComparableTo(before.revisions.uids()))
	})

	It("reads every field that was stored", func() {
		for k, object := range before.stored {
			typed, err := fleet.Host.Client.Scheme().New(object.GroupVersionKind())
			Expect(err).NotTo(HaveOccurred())
			Expect(runtime.DefaultUnstructuredConverter.FromUnstructuredWithValidation(object.Object, typed, true)).To(Succeed(), "%v", k)
		}
	})

	It("accepts every spec that was stored", func() {
		for k, object := range before.stored {
			// An update would not do: the API server skips the rules for the fields that it leaves unchanged.
			again := object.DeepCopy()
			again.SetName(k.Name + "-again")
			again.SetResourceVersion("")
			Expect(fleet.Host.Client.Create(ctx, again, client.DryRunAll, client.FieldValidation("Strict"))).To(Succeed(), "%v", k)
		}
	})

	It("leaves the specs, a finished Migration and a drain as they were", func() {
		specs := maps.Clone(before.stored)
		maps.DeleteFunc(specs, func(k key, _ *unstructured.Unstructured) bool { return k.Kind == v1.KindMemberCluster }) // awaitPass edits them.
		Expect(specs.changesIn(after.stored, "", "spec")).To(BeEmpty())
		Expect(before.stored.changesIn(after.stored, v1.KindMigration, "status")).To(BeEmpty())
		Expect(before.stored.changesIn(after.stored, v1.KindMemberCluster, "spec", "taints")).To(BeEmpty())
	})

	It("tells a Job that the members must be joined again", func() {
		Expect(fleet.Host.KubectlWithInput(`{apiVersion: batch/v1, kind: Job, metadata: {name: migrate},
spec: {managedBy: shoal.dev/job, template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}`,
			"apply", "-n", namespace, "-f", "-")).Error().NotTo(HaveOccurred())
		Eventually(fleet.Host.Kubectl).WithArguments("get", "job/migrate", "-n", namespace, "-o", `jsonpath={.status.conditions[?(@.type=="Stalled")].message}`).
			Should(ContainSubstring("a: Shoal's account has no right to Jobs there; run shoal join again"))
	})

	It("lets every workload scale, move and roll out with the rights of the released join", func() {
		edit := func(change func(*v1.WorkloadSpec)) {
			for _, w := range workloads() {
				base := w.DeepCopyObject().(client.Object)
				change(w.WorkloadSpec())
				Expect(fleet.Host.Client.Patch(ctx, w, client.MergeFrom(base))).To(Succeed())
			}
			awaitSettled()
		}

		By("scaling up, which also writes the placeholders")
		edit(func(spec *v1.WorkloadSpec) { *spec.Replicas += 2 })
		scaled := list(fleet.Members, podKind)
		Expect(len(scaled)).To(BeNumerically(">=", len(before.pods)+2*len(workloads())))
		Expect(before.pods.changesIn(scaled, "", "metadata", "uid")).To(BeEmpty())

		By("moving a replica back")
		migrate("b", "a")

		By("rolling out")
		edit(func(spec *v1.WorkloadSpec) { spec.Template.Annotations = map[string]string{"example.com/version": "2"} })
		for k, pod := range list(fleet.Members, podKind) {
			// Like a ReplicaSet, a FleetReplicaSet replaces no pod for a new template.
			if labels := pod.GetLabels(); labels[v1.LabelStandbyFor] == "" && labels["app"] != "worker" {
				Expect(pod.GetAnnotations()).To(HaveKeyWithValue("example.com/version", "2"), "%v", k)
			}
		}
	})
})
