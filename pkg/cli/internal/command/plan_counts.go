package command

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/pkg/cli/internal/plan"
)

// memberCounts is a flag's value such as a=3,b=2. It keeps the order.
type memberCounts []plan.Count

func (m *memberCounts) Type() string { return "MEMBER=N,..." }

func (m *memberCounts) String() string {
	pairs := make([]string, len(*m))
	for i, count := range *m {
		pairs[i] = fmt.Sprintf("%s=%d", count.Member, count.Replicas)
	}
	return strings.Join(pairs, ",")
}

func (m *memberCounts) Set(value string) error {
	for pair := range strings.FieldsFuncSeq(value, func(r rune) bool { return r == ',' }) {
		member, number, _ := strings.Cut(pair, "=")
		member = strings.TrimSpace(member)
		n, err := strconv.ParseInt(strings.TrimSpace(number), 10, 32)
		if err != nil || n < 0 || n > kinds.MaxCount || member == "" {
			return fmt.Errorf("%q is not a member and a count from 0 to %d, such as east=3", pair, kinds.MaxCount)
		}
		if slices.ContainsFunc(*m, func(c plan.Count) bool { return c.Member == member }) {
			return fmt.Errorf("%s is given twice", member)
		}
		*m = append(*m, plan.Count{Member: member, Replicas: int32(n)})
	}
	return nil
}
