package controlplane

import (
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"
)

// ValidateNames checks the names of a fleet's clusters, which become parts of the names of files and nodes.
func ValidateNames(names []string) error {
	if len(names) == 0 {
		return errors.New("a fleet needs a host or a member")
	}
	for i, name := range names {
		if len(validation.IsDNS1123Label(name)) > 0 {
			return fmt.Errorf("cluster name %q is not a DNS label, such as east-1", name)
		}
		if slices.Contains(names[:i], name) {
			return fmt.Errorf("two clusters are named %q", name)
		}
	}
	return nil
}
