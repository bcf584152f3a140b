package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"k8s.io/apimachinery/pkg/runtime"
)

// maxProblems is how many of one object's problems an error lists.
const maxProblems = 10

// Problem is what is wrong with one field.
type Problem struct {
	// Path is the field's place, such as spec.containers[0].image.
	Path  string
	Cause string
}

// Decode fills the struct that into points to. An unknown field is an error, as is a value that its field cannot take.
// The error has a line for each.
func (d *Document) Decode(into any) error {
	c := d.check("", d.Object, into, false)
	return d.fill(d.Object, into, append(c.unknown, c.invalid...))
}

// DecodeKnown fills the struct that into points to from value, which is the part of the document at path. Unknown
// fields are no error: it deletes them from value and returns them.
func (d *Document) DecodeKnown(path string, value, into any) (unknown []Problem, err error) {
	c := d.check(path, value, into, true)
	return c.unknown, d.fill(value, into, c.invalid)
}

func (d *Document) check(path string, value, into any, prune bool) *checker {
	c := &checker{prune: prune}
	c.check(path, value, reflect.TypeOf(into))
	return c
}

func (d *Document) fill(value, into any, problems []Problem) error {
	var errs []error
	for _, problem := range problems[:min(len(problems), maxProblems)] {
		errs = append(errs, d.Errorf("%s: %s", problem.Path, problem.Cause))
	}
	if len(problems) > maxProblems {
		errs = append(errs, d.Errorf("and %d more problems", len(problems)-maxProblems))
	}
	if len(errs) > 0 {
		return errors.Join(errs...)
	}
	data, err := json.Marshal(value)
	if err == nil {
		err = json.Unmarshal(data, into)
	}
	if err != nil {
		return d.Errorf("%w", err)
	}
	return nil
}

// DecodeWith decodes strictly into a new object of the type that the scheme has for the document's kind.
func (d *Document) DecodeWith(scheme *runtime.Scheme) (runtime.Object, error) {
	object, err := scheme.New(d.GroupVersionKind())
	if err != nil {
		return nil, d.Errorf("%s has no such kind", d.GetAPIVersion())
	}
	if err := d.Decode(object); err != nil {
		return nil, err
	}
	return object, nil
}

// mismatch says that a value has the wrong type, without repeating what may be a secret.
func mismatch(want string, value any) string {
	cause := fmt.Sprintf("must be %s, but is %s", want, describe(value))
	switch value := value.(type) {
	case string:
		if placeholder.MatchString(value) {
			return errTemplate.Error()
		}
		if json.Valid([]byte(value)) && want != "an object" && want != "a list" {
			return cause + "; remove the quotes"
		}
	case bool, int64, float64:
		if want == "a string" {
			return cause + "; put it in quotes"
		}
	}
	return cause
}

func describe(value any) string {
	switch value.(type) {
	case nil:
		return "empty"
	case string:
		return "a string"
	case bool:
		return "a boolean (as are yes, no, on and off)"
	case int64:
		return "a number"
	case float64:
		return "a fraction or a very large number"
	case []any:
		return "a list"
	default:
		return "an object"
	}
}
