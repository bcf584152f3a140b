package reader

import (
	"bufio"
	"strings"
	"testing"
	"testing/iotest"
)

func TestOnlyValuesBelowTheLimitAreReplaced(t *testing.T) {
	nested := func(levels int, value string) string {
		return strings.Repeat("[", levels) + value + strings.Repeat("]", levels)
	}
	brackets := `"\"` + strings.Repeat("[", 2*maxDepth) + `\\"`
	for name, test := range map[string]struct{ in, want string }{
		"at the limit":         {nested(maxDepth, "1"), nested(maxDepth, "1")},
		"brackets in a string": {nested(1, brackets), nested(1, brackets)},
		"below the limit":      {nested(maxDepth, `1,{"a":["]"]},2`) + "{}", nested(maxDepth, "1,"+tooDeep+",2") + "{}"},
	} {
		if err := iotest.TestReader(&shallowBody{source: bufio.NewReader(strings.NewReader(test.in))}, []byte(test.want)); err != nil {
			t.Errorf("%s: %.200v", name, err)
		}
	}
}
