package framework

import (
	"encoding/json"
	"encoding/pem"
	"net/http"
	"net/http/httptest"

	admission "k8s.io/api/admission/v1"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// WebhookName is how an API server's errors name a webhook of ServeWebhook.
const WebhookName = "spec.example.com"

// ServeWebhook serves a mutating webhook on loopback, and returns its configuration for one resource in one namespace.
// The webhook allows every request, with the patch that it is given. stop waits until every call of patch has returned.
func ServeWebhook(namespace, group, resource string, patch func(*admission.AdmissionRequest) []byte, operations ...admissionv1.OperationType,
) (configuration *admissionv1.MutatingWebhookConfiguration, stop func()) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var review admission.AdmissionReview
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		review.Response = &admission.AdmissionResponse{UID: review.Request.UID, Allowed: true, Patch: patch(review.Request)}
		if review.Response.Patch != nil {
			review.Response.PatchType = new(admission.PatchTypeJSONPatch)
		}
		_ = json.NewEncoder(w).Encode(review) // The API server may have given up.
	}))
	return &admissionv1.MutatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: namespace}, Webhooks: []admissionv1.MutatingWebhook{{
		Name: WebhookName, SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
		TimeoutSeconds:    new(int32(30)),
		NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{corev1.LabelMetadataName: namespace}},
		ClientConfig: admissionv1.WebhookClientConfig{URL: &server.URL,
			CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})},
		Rules: []admissionv1.RuleWithOperations{{Operations: operations,
			Rule: admissionv1.Rule{APIGroups: []string{group}, APIVersions: []string{"v1"}, Resources: []string{resource}}}},
	}}}, server.Close
}
