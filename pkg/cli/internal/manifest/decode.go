package manifest

import (
	"encoding/json"
	"errors"
	"fmt"

	"k8s.io/apimachinery/pkg/runtime"

	"shoal.dev/shoal/internal/render/jsontree"
)

// maxProblems is how many of one object's problems an error lists.
const maxProblems = 10

// Problem is what is wrong with one field.
type Problem = jsontree.Problem

// Decode fills the struct that into points to. An unknown field is an error, as is a value that its field cannot take.
// The error has a line for each.
func (d *Document) Decode(into any) error {
	c := d.check("", d.Object, into, false)
	return d.fill(d.Object, into, append(c.Unknown, c.Invalid...))
}

// DecodeKnown fills the struct that into points to from value, which is the part of the document at path. Unknown
// fields are no error: it deletes them from value and returns them.
func (d *Document) DecodeKnown(path string, value, into any) (unknown []Problem, err error) {
	c := d.check(path, value, into, true)
	return c.Unknown, d.fill(value, into, c.Invalid)
}

// check adds the hints that help with a file that someone has written by hand.
func (d *Document) check(path string, value, into any, prune bool) *jsontree.Checker {
	c := &jsontree.Checker{RemoveUnknown: prune}
	c.Check(path, value, into)
	for i, field := range c.Unknown {
		if meant := Closest(field.Key, field.Known); meant != "" {
			c.Unknown[i].Cause += fmt.Sprintf(" (did you mean %q?)", meant)
		}
	}
	for i, field := range c.Invalid {
		c.Invalid[i].Cause = blameTemplate(field.Value, field.Cause)
	}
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

func mismatch(want string, value any) string {
	return blameTemplate(value, jsontree.Mismatch(want, value))
}

// blameTemplate replaces the cause of a bad value that was meant to be filled in.
func blameTemplate(value any, cause string) string {
	if text, _ := value.(string); placeholder.MatchString(text) {
		return errTemplate.Error()
	}
	return cause
}
