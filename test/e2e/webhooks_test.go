package e2e_test

import (
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	admission "k8s.io/api/admission/v1"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/test/framework"
)

// admitIn runs a mutating webhook for the spec's namespace in a member. It allows all, with the patch that it is given.
func admitIn(member, group, resource string, patch func(*admission.AdmissionRequest) []byte, operations ...admissionv1.OperationType) {
	GinkgoHelper()
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer GinkgoRecover()
		var review admission.AdmissionReview
		Expect(json.NewDecoder(r.Body).Decode(&review)).To(Succeed())
		review.Response = &admission.AdmissionResponse{UID: review.Request.UID, Allowed: true, Patch: patch(review.Request)}
		if review.Response.Patch != nil {
			review.Response.PatchType = new(admission.PatchTypeJSONPatch)
		}
		Expect(json.NewEncoder(w).Encode(review)).To(Succeed())
	}))
	DeferCleanup(server.Close)
	createIn(member, &admissionv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: namespace}, Webhooks: []admissionv1.MutatingWebhook{{
		Name: "spec.example.com", SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
		TimeoutSeconds:    new(int32(30)),
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespace}},
		ClientConfig: admissionv1.WebhookClientConfig{URL: &server.URL,
			CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})},
		Rules: []admissionv1.RuleWithOperations{{Operations: operations,
			Rule: admissionv1.Rule{APIGroups: []string{group}, APIVersions: []string{"v1"}, Resources: []string{resource}}}},
	}}})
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
	var deletions, dryRuns atomic.Int64
	released := make(chan struct{})
	admitIn(probe.Member, corev1.GroupName, "pods", func(request *admission.AdmissionRequest) []byte {
		if *request.DryRun {
			dryRuns.Add(1)
			return nil
		}
		deletions.Add(1)
		<-released
		return nil
	}, admissionv1.Delete)
	release = sync.OnceFunc(func() { close(released) })
	DeferCleanup(release)
	Eventually(func() (int64, error) {
		err := fleet.Member(probe.Member).Client.Delete(ctx, probe.Pod, client.DryRunAll)
		return dryRuns.Load(), err
	}).ShouldNot(BeZero())
	return func() int { return int(deletions.Load()) }, release
}
