package capacity

import (
	"cmp"
	"math"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// unbounded is the room where nothing bounds it.
const unbounded = 1 << 30

type quantity = resource.Quantity

// amount is a quantity of a resource, in the scheduler's units: thousandths of a CPU, and whole units of all else.
type amount struct {
	name  corev1.ResourceName
	value int64
}

// amounts is sorted by name, and has no zeros.
type amounts []amount

func newAmounts(list corev1.ResourceList) amounts {
	result := make(amounts, 0, len(list))
	for name, quantity := range list {
		if value := valueOf(name, quantity); value > 0 {
			result = append(result, amount{name, value})
		}
	}
	slices.SortFunc(result, func(a, b amount) int { return cmp.Compare(a.name, b.name) })
	return result
}

func (as amounts) of(name corev1.ResourceName) int64 {
	for _, a := range as {
		if a.name == name {
			return a.value
		}
	}
	return 0
}

func (as amounts) cover(others amounts) bool {
	return !slices.ContainsFunc(others, func(a amount) bool { return as.of(a.name) < a.value })
}

// valueOf saturates, because the conversions of a Quantity wrap around.
func valueOf(name corev1.ResourceName, quantity resource.Quantity) int64 {
	const most = math.MaxInt64 / 2
	if name == corev1.ResourceCPU {
		if quantity.CmpInt64(most/1000) > 0 {
			return most
		}
		return quantity.MilliValue()
	}
	if quantity.CmpInt64(most) > 0 {
		return most
	}
	return quantity.Value()
}

// plus returns sum + count × value, or the largest number if that is larger. None of them is negative.
func plus(sum, count, value int64) int64 {
	if value > 0 && count > (math.MaxInt64-sum)/value {
		return math.MaxInt64
	}
	return sum + count*value
}

func (a amount) quantity() *resource.Quantity {
	switch {
	case a.name == corev1.ResourceCPU:
		return resource.NewMilliQuantity(a.value, resource.DecimalSI)
	case a.inBytes() && a.value%1024 == 0 && (a.value%(1<<20) == 0 || a.value%1000 != 0):
		return resource.NewQuantity(a.value, resource.BinarySI)
	default:
		return resource.NewQuantity(a.value, resource.DecimalSI)
	}
}

func (a amount) inBytes() bool {
	return a.name == corev1.ResourceMemory || a.name == corev1.ResourceEphemeralStorage ||
		strings.HasPrefix(string(a.name), corev1.ResourceHugePagesPrefix)
}

func (a amount) String() string {
	switch {
	case a.name == corev1.ResourcePods:
		return "a pod slot"
	case a.inBytes():
		return a.quantity().String() + " of " + string(a.name)
	default:
		return a.quantity().String() + " " + string(a.name)
	}
}

// howMany returns how many times each goes into free.
func howMany(free, each int64) int32 {
	if free < each {
		return 0
	}
	return int32(min(free/each, unbounded))
}

// vector holds amounts by the cache's columns, so that a scan of the nodes needs no look-up by name.
type vector []int64

func (v vector) at(column int) int64 {
	if column < len(v) {
		return v[column]
	}
	return 0
}

func (v *vector) add(column int, value int64) {
	if column >= len(*v) {
		*v = append(*v, make(vector, column+1-len(*v))...)
	}
	(*v)[column] += value
}

func (c *Cache) column(name corev1.ResourceName) int {
	column, found := c.columns[name]
	if !found {
		column = len(c.columns)
		c.columns[name] = column
	}
	return column
}

func (c *Cache) addTo(v *vector, as amounts, count int32) {
	for _, a := range as {
		v.add(c.column(a.name), a.value*int64(count))
	}
}

func (c *Cache) resourceList(v vector) corev1.ResourceList {
	list := corev1.ResourceList{}
	for name, column := range c.columns {
		if value := v.at(column); value > 0 {
			list[name] = *amount{name, value}.quantity()
		}
	}
	return list
}
