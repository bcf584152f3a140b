package render

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/render/jsontree"
)

// HoldsClusterToken is true of a Secret that a cluster fills with a credential for its own API.
func HoldsClusterToken(object *unstructured.Unstructured) bool {
	if !isCore(object, kinds.Secret) {
		return false
	}
	secretType, annotations := corev1.SecretType(jsontree.String(object.Object, "type")), object.GetAnnotations()
	return secretType == corev1.SecretTypeServiceAccountToken || secretType == corev1.SecretTypeBootstrapToken ||
		annotations[corev1.ServiceAccountNameKey] != "" || annotations["openshift.io/internal-registry-auth-token.service-account"] != ""
}

var generatedSuffix = regexp.MustCompile(`-dockercfg-[a-z0-9]{5}$`)

// IsGeneratedPullSecret is true of the name that OpenShift adds to each ServiceAccount. It shortens a long account's name.
func IsGeneratedPullSecret(account, name string) bool {
	return generatedSuffix.MatchString(name) && strings.HasPrefix(account, generatedSuffix.ReplaceAllString(name, ""))
}

// AllPullSecrets returns the names of a ServiceAccount's pull secrets, and nothing for another kind.
func AllPullSecrets(account *unstructured.Unstructured) (names []string) {
	for _, reference := range jsontree.List(account.Object, "imagePullSecrets") {
		if name := jsontree.String(reference, "name"); name != "" && isCore(account, kinds.ServiceAccount) {
			names = append(names, name)
		}
	}
	return names
}

// PullSecrets leaves out those that the account's cluster has generated. Managed fields cannot tell them, because the
// list has one owner as a whole.
func PullSecrets(account *unstructured.Unstructured) []string {
	return slices.DeleteFunc(AllPullSecrets(account), func(name string) bool { return IsGeneratedPullSecret(account.GetName(), name) })
}

// SetPullSecrets replaces a ServiceAccount's pull secrets.
func SetPullSecrets(account *unstructured.Unstructured, names []string) {
	references := make([]any, len(names))
	for i, name := range names {
		references[i] = map[string]any{"name": name}
	}
	if account.Object["imagePullSecrets"] = references; len(names) == 0 {
		delete(account.Object, "imagePullSecrets")
	}
}
