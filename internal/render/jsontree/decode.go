package jsontree

import (
	"bytes"
	"encoding/json"
	"reflect"
	"regexp"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// hugeNumber matches the quantities that can take minutes to parse, compare or print.
var hugeNumber = regexp.MustCompile(`^[-+]?([0-9.]*[eE][-+]?0*[1-9][0-9]{2,}$|[0-9.]{100})`)

// HasHugeNumber is true for JSON that may hold a huge quantity, in a string or not. It is quick, and may be true of
// other text too.
func HasHugeNumber(data []byte) bool {
	endsWord := func(r rune) bool {
		return (r < '0' || r > '9') && (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && r != '.' && r != '-' && r != '+'
	}
	for word := range bytes.FieldsFuncSeq(data, endsWord) {
		if len(word) > 3 && (word[0] <= '9' || word[0] == 'e' || word[0] == 'E') && hugeNumber.Match(word) {
			return true
		}
	}
	return false
}

// Decode fills what into points to, as Kubernetes' decoder does. It leaves out the values that their fields cannot
// take, and returns them.
func Decode(data []byte, into any) (invalid []Problem, err error) {
	if !HasHugeNumber(data) && utiljson.Unmarshal(data, into) == nil {
		return nil, nil
	}
	reflect.ValueOf(into).Elem().SetZero()
	var tree any
	if err := utiljson.Unmarshal(data, &tree); err != nil {
		return nil, err
	}
	checker := Checker{RemoveInvalid: true}
	checker.Check("", tree, into)
	if data, err = json.Marshal(tree); err != nil {
		return nil, err
	}
	return checker.Invalid, utiljson.Unmarshal(data, into)
}
