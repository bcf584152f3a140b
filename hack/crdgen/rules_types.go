package main

import (
	"reflect"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"shoal.dev/shoal/internal/kinds"
)

const (
	maxLabelKey   = 317
	maxLabelValue = 63

	subdomain  = `[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*`
	labelName  = `[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?`
	labelKey   = `^(` + subdomain + `/)?` + labelName + `$`
	labelValue = `^(` + labelName + `)?$`
)

// constraintsOfType holds the rules for Kubernetes' types, which cannot carry Shoal's markers. They apply where one of
// Shoal's own fields has the type, and so not within a pod template.
var constraintsOfType = map[reflect.Type]constraints{
	reflect.TypeFor[metav1.Duration]():        duration,
	reflect.TypeFor[intstr.IntOrString]():     {"": {upTo(kinds.MaxCount)}},
	reflect.TypeFor[metav1.LabelSelector]():   labelSelector,
	reflect.TypeFor[corev1.Taint]():           taint,
	reflect.TypeFor[corev1.Toleration]():      toleration,
	reflect.TypeFor[corev1.PodTemplateSpec](): {".metadata.labels{}": {length(0, maxLabelValue)}},
}

var duration = constraints{
	"": {length(0, 32), rule(
		`self.matches('^(0|([0-9]+([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$') && duration(self) <= duration('100000h')`,
		"must be a duration from 0s to 100000h, such as 30s, 5m or 1h30m; write a day as 24h")},
}

var labelSelector = constraints{
	".matchLabels": {
		func(s *schema) { s.MaxProperties = new(int64(64)) },
		rule(`self.all(k, k.matches('`+labelKey+`'))`, "each key must be a label's key, such as env or example.com/tier"),
	},
	".matchLabels{}":               {length(0, maxLabelValue), pattern(labelValue)},
	".matchExpressions":            {maxItems(32)},
	".matchExpressions[].key":      {length(1, maxLabelKey), pattern(labelKey)},
	".matchExpressions[].operator": {oneOf("In", "NotIn", "Exists", "DoesNotExist")},
	".matchExpressions[].values":   {maxItems(1000)},
	".matchExpressions[].values[]": {length(0, maxLabelValue), pattern(labelValue)},
	".matchExpressions[]": {rule(
		`(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)`,
		"give values with In and NotIn, and none with Exists and DoesNotExist")},
}

var taint = constraints{
	".key": {length(1, maxLabelKey), rule(`self.matches('`+labelKey+`')`,
		"must be like a label's key, such as example.com/maintenance")},
	".value":  {length(0, maxLabelValue)},
	".effect": {oneOf("NoSchedule", "NoExecute")},
}

var toleration = constraints{
	"": {
		ruleFor(".tolerationSeconds", `!has(self.tolerationSeconds)`,
			"is not supported; remove it, and use failoverAfter to time a failover"),
		ruleFor(".operator", `self.?operator.orValue('') == 'Exists' ? self.?value.orValue('') == '' : self.?key.orValue('') != ''`,
			"Exists takes no value, and Equal needs a key"),
	},
	".key":      {length(0, maxLabelKey)},
	".value":    {length(0, maxLabelValue)},
	".operator": {oneOf("Equal", "Exists", "")},
	".effect":   {oneOf("NoSchedule", "NoExecute", "")},
}
