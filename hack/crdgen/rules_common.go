package main

import (
	"math"
	"reflect"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"shoal.dev/shoal/internal/kinds"
)

const (
	maxOrdinal    = 1_000_000_000
	maxListed     = 1000
	maxObjectName = 253
	maxLabelKey   = 317
	maxLabelValue = 63

	subdomain  = `[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*`
	labelName  = `[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?`
	labelKey   = `^(` + subdomain + `/)?` + labelName + `$`
	labelValue = `^(` + labelName + `)?$`
)

var (
	count      = []constraint{between(0, kinds.MaxCount)}
	memberName = []constraint{length(1, kinds.MaxMemberNameLength)}
	objectName = []constraint{length(1, maxObjectName)}

	duration = []constraint{length(0, 32), rule(
		`self.matches('^(0|([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$') && duration(self) <= duration('100000h')`,
		"must be a duration from 0s to 100000h, such as 30s, 5m or 1h30m; write a day as 24h")}
	timeout = append([]constraint{rule(`!self.matches('^[^1-9]*$')`, "must be longer than 0s, such as 10m")}, duration...)

	countOrPercent = []constraint{between(0, kinds.MaxCount), rule(
		`type(self) == int || self.matches('^[0-9]{1,4}%$')`,
		"must be a count without quotes, such as 2, or a percentage, such as 25%")}
	countOrShare = []constraint{between(0, kinds.MaxCount), rule(
		`type(self) == int || self.matches('^(100|[1-9]?[0-9])%$')`,
		"must be a count without quotes, such as 2, or a percentage from 0% to 100%")}

	labelSelector = constraints{
		".matchLabels": {
			func(s *schema) { s.MaxProperties = new(int64(64)) },
			rule(`self.all(k, k.matches('`+labelKey+`'))`, "each key must be a label's key, such as env or example.com/tier"),
		},
		".matchLabels{}":               {length(0, maxLabelValue), pattern(labelValue)},
		".matchExpressions":            {items(0, 32)},
		".matchExpressions[].key":      {length(1, maxLabelKey), pattern(labelKey)},
		".matchExpressions[].operator": {oneOf("In", "NotIn", "Exists", "DoesNotExist")},
		".matchExpressions[].values":   {items(0, maxListed)},
		".matchExpressions[].values[]": {length(0, maxLabelValue), pattern(labelValue)},
		".matchExpressions[]": {rule(
			`(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)`,
			"give values with In and NotIn, and none with Exists and DoesNotExist")},
	}
)

// matchDecoder makes Kubernetes' own types accept what their decoders do. Anything more would stall the controller's
// watch for all objects; anything less would refuse a manifest that works as a native one.
func matchDecoder(f field) {
	if !strings.HasPrefix(f.path, "spec.") {
		return
	}
	switch s := f.schema; f.goType {
	case reflect.TypeFor[int32](), reflect.TypeFor[intstr.IntOrString]():
		// Not every server checks the format int32.
		between(math.MinInt32, math.MaxInt32)(s)
	case reflect.TypeFor[metav1.Time]():
		s.Pattern = timestamp
	case reflect.TypeFor[resource.Quantity]():
		*s = quantity()
	case reflect.TypeFor[metav1.ObjectMeta]():
		// Exported manifests have a null here, which is pruned, but only from a known field.
		s.Properties["creationTimestamp"] = schema{Type: "string", Format: "date-time", Pattern: timestamp}
	}
}

const timestamp = `^[-0-9]+T[:0-9]+([.][0-9]+)?(Z|[-+]([01][0-9]|2[0-3]):[0-5][0-9])$`

// quantity also takes a fraction, as in `cpu: 0.5`. No schema type means string or number, so this one has no type, and
// shuts out objects and lists by bounds that none can meet.
func quantity() schema {
	return schema{
		XPreserveUnknownFields: new(true),
		Pattern:                `^[-+]?([0-9]+([.][0-9]*)?|[.][0-9]+)([KMGTPE]i|[numkMGTPE]|[eE][-+]?[0-9]{1,3})?$`,
		MinProperties:          new(int64(1)),
		MaxProperties:          new(int64(0)),
		MinItems:               new(int64(1)),
		MaxItems:               new(int64(0)),
		Not:                    &schema{Enum: []apiextensionsv1.JSON{{Raw: []byte("true")}, {Raw: []byte("false")}}},
	}
}
