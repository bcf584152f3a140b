package dependency

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"shoal.dev/shoal/internal/podspec"
	"shoal.dev/shoal/internal/render"
	"shoal.dev/shoal/internal/util"
)

// A ServiceAccount's imagePullSecrets has one owner as a whole, so an apply would erase what the member has added, and
// OpenShift would add it again. Shoal therefore applies both, and marks the names that came from the host.

const defaultAccount = "default"

func pullSecretsMark(fromHost []string) string {
	mark, _ := json.Marshal(append([]string{}, fromHost...)) // Strings always encode.
	return string(mark)
}

// keepMembersPullSecrets adds to a manifest those of the live account's pull secrets that Shoal did not put there.
func keepMembersPullSecrets(manifest render.Manifest, live *unstructured.Unstructured) {
	found, inMember := stateOf(live), render.AllPullSecrets(live)
	var copied []string
	if json.Unmarshal([]byte(found.pullSecrets), &copied) != nil && strings.Contains(found.fields.Value(), `"f:imagePullSecrets"`) {
		copied = inMember // The first release left no mark, and wrote only the host's.
	}
	names := render.AllPullSecrets(manifest.Object())
	for _, name := range inMember {
		if !slices.Contains(copied, name) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	render.SetPullSecrets(manifest.Object(), names)
}

// defaultAccountChanged records the pull secrets of a namespace's default ServiceAccount on the host.
func (c *Controller) defaultAccountChanged(namespace string, references []corev1.LocalObjectReference) {
	var names []string
	for _, reference := range references {
		if !render.IsGeneratedPullSecret(defaultAccount, reference.Name) {
			names = append(names, reference.Name)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if slices.Equal(c.defaultPullSecrets[namespace], names) {
		return
	}
	if c.defaultPullSecrets[namespace] = names; len(names) == 0 {
		delete(c.defaultPullSecrets, namespace)
	}
	for _, d := range c.declarations[namespace] {
		for _, m := range d.members {
			m.invalidate()
		}
	}
}

// warnOfDefaultAccount is for pods that would get pull secrets from the default ServiceAccount if they ran on the host.
func (s *needSet) warnOfDefaultAccount(pod *corev1.PodSpec, pullSecrets []string) {
	if account := podspec.ServiceAccountName(pod); len(pullSecrets) > 0 && len(pod.ImagePullSecrets) == 0 && (account == "" || account == defaultAccount) {
		s.warnings = append(s.warnings, fmt.Sprintf("the pods do not get the pull secrets of the host's default ServiceAccount (%s), "+
			"because each member has its own; name them in the template's imagePullSecrets", util.JoinList(pullSecrets, maxNotes)))
	}
}
