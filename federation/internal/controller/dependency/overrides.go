package dependency

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"shoal.dev/shoal/internal/render"
)

// applyOverrides renders the object with the overrides of one referrer, the winner: the one whose overrides the object
// already has, or else the oldest that has any. If the overrides that the object has now fail, it stays as it is.
// Otherwise the next referrer is tried. The object is nil if there is no winner.
func applyOverrides(in *input) (desired *unstructured.Unstructured, winner *referrer, failed map[string]error) {
	const alreadyApplied, withOverrides, withoutOverrides = 0, 1, 2
	rank := func(r referrer) int {
		switch {
		case r.overridesDigest == "":
			return withoutOverrides
		case workloadName(r.workload) == in.found.overriddenBy:
			return alreadyApplied
		}
		return withOverrides
	}
	ranked := slices.SortedFunc(slices.Values(in.referrers), func(a, b referrer) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.created, b.created),
			cmp.Compare(a.workload.Name, b.workload.Name), cmp.Compare(a.workload.Kind, b.workload.Kind))
	})
	failed = map[string]error{}
	for _, r := range ranked {
		if failed[r.overridesDigest] != nil || !in.found.exists() && !r.write {
			continue
		}
		object, err := render.Dependency(render.Portable(in.source), render.Revision{Overrides: r.overrides}, in.cluster)
		if err == nil && isToken(object) {
			err = fmt.Errorf("spec.overrides: %s cannot be made a token", in.ref)
		}
		if err == nil {
			return object, &r, failed
		}
		failed[r.overridesDigest] = err
		if rank(r) == alreadyApplied {
			break
		}
	}
	return nil, nil, failed
}

// isToken is true of a Secret that a cluster fills with a credential for itself.
func isToken(object *unstructured.Unstructured) bool {
	return object.GroupVersionKind().GroupKind() == secretKind && object.Object["type"] == string(corev1.SecretTypeServiceAccountToken)
}

func pullSecretsOf(account *unstructured.Unstructured) (names []string) {
	if account.GroupVersionKind().GroupKind() != accountKind {
		return nil
	}
	references, _ := account.Object["imagePullSecrets"].([]any)
	for _, reference := range references {
		fields, _ := reference.(map[string]any)
		if name, _ := fields["name"].(string); name != "" {
			names = append(names, name)
		}
	}
	return names
}
