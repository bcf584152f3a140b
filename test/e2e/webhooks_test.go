package e2e_test

import (
	"strings"
	"sync"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admission "k8s.io/api/admission/v1"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/test/framework"
	"shoal.dev/shoal/test/framework/sandbox"
)

// admitIn runs a mutating webhook for the spec's namespace in a member. It allows all, with the patch that it is given.
func admitIn(member, group, resource string, patch func(*admission.AdmissionRequest) []byte, operations ...admissionv1.OperationType) {
	GinkgoHelper()
	configuration, stop := framework.ServeWebhook(namespace, group, resource, patch, operations...)
	DeferCleanup(stop)
	createIn(member, configuration)
}

// hangIn keeps the matching requests of the spec's namespace waiting until release, or until the API server gives up.
// It returns once the webhook has seen probe, which must be a dry run of such a request.
func hangIn(cluster *sandbox.Cluster, group, resource string, timeoutSeconds int32, probe func() error, operations ...admissionv1.OperationType,
) (held func() int64, release func()) {
	GinkgoHelper()
	var requests, dryRuns atomic.Int64
	released := make(chan struct{})
	configuration, stop := framework.ServeWebhook(namespace, group, resource, func(request *admission.AdmissionRequest) []byte {
		if *request.DryRun {
			dryRuns.Add(1)
			return nil
		}
		requests.Add(1)
		<-released
		return nil
	}, operations...)
	configuration.Webhooks[0].TimeoutSeconds = &timeoutSeconds
	release = sync.OnceFunc(func() { close(released) })
	Expect(cluster.Client.Create(ctx, configuration)).To(Succeed())
	DeferCleanup(func() {
		Expect(cluster.Client.Delete(ctx, configuration)).To(Succeed())
		release()
		stop()
	})
	Eventually(func() (int64, error) {
		err := probe()
		return dryRuns.Load(), err
	}).ShouldNot(BeZero())
	return requests.Load, release
}

// injectSidecarsIn adds a container to the spec's Deployments in a member.
func injectSidecarsIn(member string) {
	GinkgoHelper()
	admitIn(member, appsv1.GroupName, "deployments", func(request *admission.AdmissionRequest) []byte {
		if strings.Contains(string(request.Object.Raw), "example.com/sidecar") {
			return nil
		}
		return []byte(`[{"op":"add","path":"/spec/template/spec/containers/-","value":{"name":"sidecar","image":"example.com/sidecar:1"}}]`)
	}, admissionv1.Create, admissionv1.Update)
	Eventually(func() ([]corev1.Container, error) {
		probe := plainDeployment("probe", 0)
		err := fleet.Member(member).Client.Create(ctx, probe, client.DryRunAll)
		return probe.Spec.Template.Spec.Containers, err
	}).Should(HaveLen(2))
}

// holdPodDeletionsIn keeps each deletion of the spec's pods in the probe's member waiting until release, and counts them.
func holdPodDeletionsIn(probe framework.Pod) (held func() int, release func()) {
	GinkgoHelper()
	member := fleet.Member(probe.Member)
	deletions, release := hangIn(member, corev1.GroupName, "pods", 30, func() error { return member.Client.Delete(ctx, probe.Pod, client.DryRunAll) }, admissionv1.Delete)
	return func() int { return int(deletions()) }, release
}
