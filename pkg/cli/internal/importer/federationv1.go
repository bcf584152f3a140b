package importer

import (
	"encoding/json"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/render/jsontree"
)

const clusterSelectorAnnotation = "federation.alpha.kubernetes.io/cluster-selector"

var (
	preferenceAnnotations = map[string]string{
		kinds.Deployment: "federation.kubernetes.io/deployment-preferences",
		kinds.ReplicaSet: "federation.kubernetes.io/replica-set-preferences",
	}
	selectorOperators = map[string]metav1.LabelSelectorOperator{
		"=": metav1.LabelSelectorOpIn, "==": metav1.LabelSelectorOpIn, "in": metav1.LabelSelectorOpIn, "In": metav1.LabelSelectorOpIn,
		"!=": metav1.LabelSelectorOpNotIn, "notin": metav1.LabelSelectorOpNotIn, "NotIn": metav1.LabelSelectorOpNotIn,
		"exists": metav1.LabelSelectorOpExists, "Exists": metav1.LabelSelectorOpExists,
		"!": metav1.LabelSelectorOpDoesNotExist, "DoesNotExist": metav1.LabelSelectorOpDoesNotExist,
	}
)

func isFederationV1Key(key string) bool {
	return inDomain(key, "federation.kubernetes.io", "federation.alpha.kubernetes.io")
}

// placeFederationV1 turns the annotations of Federation v1 into placement.
func (c *conversion) placeFederationV1() {
	for _, o := range c.objects {
		annotations := map[string]string{}
		for key := range jsontree.Map(o.Object, "metadata", "annotations") {
			if isFederationV1Key(key) {
				annotations[key] = jsontree.String(o.Object, "metadata", "annotations", key)
			}
		}
		if len(annotations) == 0 {
			continue
		}
		dropKeys(o.Object, "annotations", isFederationV1Key)
		at := func(key string) location { return c.at(o.doc, "metadata.annotations["+key+"]") }
		o.placed = &memberSet{}
		if text, set := annotations[clusterSelectorAnnotation]; set {
			o.placed = new(readClusterSelector(at(clusterSelectorAnnotation), text))
			delete(annotations, clusterSelectorAnnotation)
		}
		if key, divided := preferenceAnnotations[o.id.kind]; divided && o.workload != nil {
			p := preferences{Clusters: evenPreferences()}
			if text, set := annotations[key]; set {
				p = readPreferences(at(key), text)
			}
			divide(at(key), o, p)
			delete(annotations, key)
		} else if o.workload != nil {
			o.workload.fleet.Placement.ClusterSelector = o.placed.selector
		}
		for _, key := range sortedKeys(annotations) {
			at(key).warn("has no equivalent for a %s in Shoal; left out", o.id.kind)
		}
	}
}

// readPreferences uses encoding/json, as Federation v1 did, so that the case of a key does not matter.
func readPreferences(at location, text string) preferences {
	var p preferences
	if err := json.Unmarshal([]byte(text), &p); err != nil {
		at.warn("cannot be read (%v), so Federation v1 ignored it and divided evenly, as Shoal now does", err)
		return preferences{Clusters: evenPreferences()}
	}
	warnOfUnknownKeys(at, text, &preferences{})
	return p
}

func warnOfUnknownKeys(at location, text string, into any) {
	strict := json.NewDecoder(strings.NewReader(text))
	strict.DisallowUnknownFields()
	if err := strict.Decode(into); err != nil {
		at.warn("%s; left out", strings.TrimPrefix(err.Error(), "json: "))
	}
}

func readClusterSelector(at location, text string) memberSet {
	var requirements []metav1.LabelSelectorRequirement
	if err := json.Unmarshal([]byte(text), &requirements); err != nil {
		at.fail("must be a JSON list of objects with key, operator and values: %v", err)
		return memberSet{}
	}
	warnOfUnknownKeys(at, text, &[]metav1.LabelSelectorRequirement{})
	for i, r := range requirements {
		switch operator := string(r.Operator); operator {
		case "gt", "Gt", ">", "lt", "Lt", "<":
			at.warn("a selector cannot say %q, so every member with that label now matches; list the values that should, with In",
				r.Key+" "+operator+" "+strings.Join(r.Values, ","))
			requirements[i] = requirement(r.Key, metav1.LabelSelectorOpExists)
		default:
			if known, ok := selectorOperators[operator]; ok {
				requirements[i].Operator = known
			} else {
				at.fail("unknown operator %q", operator)
				return memberSet{}
			}
		}
	}
	return checkedSelector(at, &metav1.LabelSelector{MatchExpressions: requirements})
}
