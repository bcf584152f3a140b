package importer

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const containersPath = "/spec/template/spec/containers"

// overrider converts the override rules of one object. Karmada applied each rule to what the earlier ones had left.
type overrider struct {
	o    *object
	done []appliedPatch
}

type appliedPatch struct {
	where      members
	operations []v1.PatchOperation
}

func applyOverridePolicies(o *object, policies []*karmadaPolicy) {
	v := overrider{o: o}
	for _, p := range policies {
		for i, rule := range p.override.OverrideRules {
			v.addRule(p.at.in("overrideRules[%d]", i), rule)
		}
		if len(p.override.OverrideRules) == 0 {
			v.addRule(p.at, p.override.overrideRule)
		} else if !reflect.ValueOf(p.override.Overriders).IsZero() {
			p.at.fail("has both overrideRules and overriders; keep one")
		}
	}
}

func (v *overrider) addRule(at place, rule overrideRule) {
	if len(v.o.overrides) > maxEntries {
		return // The workload will be refused, and each further rule would cost more than the last.
	}
	target := at.in("targetCluster")
	where := rule.TargetCluster.members(target)
	if placed := v.o.placed; placed != nil && placed.listed && where.selector == nil && len(where.except) > 0 {
		where = where.intersect(named(placed.names...))
	}
	if where.isEmpty() {
		return
	}
	parts := []members{where}
	if where.isExact() {
		parts = nil
		for _, name := range where.names {
			parts = append(parts, named(name))
		}
	}
	registry := v.onlyRegistry(rule)
	if registry != "" {
		v.o.addOverride(target, where, v1.Override{ImageRegistry: registry})
	}
	for _, part := range parts {
		e := v.editorFor(part)
		for i, change := range rule.Overriders.Image {
			e.changeImages(at.in("overriders.imageOverrider[%d]", i), change, registry == "")
		}
		implied := 0
		if registry != "" {
			implied = len(e.operations)
		}
		e.changeRest(at.in("overriders"), rule)
		v.warnOfOverlap(target, e)
		v.o.addPatch(target, part, e.operations[implied:])
		if len(e.operations) > 0 {
			v.done = append(v.done, appliedPatch{part, e.operations})
		}
	}
}

// onlyRegistry returns the registry, if that is all that a rule changes in images and imageRegistry does the same.
func (v *overrider) onlyRegistry(rule overrideRule) string {
	images := rule.Overriders.Image
	if v.o.workload == nil || len(v.o.workload.template.Spec.InitContainers) > 0 || len(images) != 1 ||
		images[0].Predicate != nil || images[0].Component != "Registry" || images[0].Operator != opReplace || !registryName.MatchString(images[0].Value) {
		return ""
	}
	return images[0].Value
}

// editorFor starts from what the earlier rules are sure to have done in these members.
func (v *overrider) editorFor(where members) *editor {
	e := newEditor(v.o, where)
	for _, patch := range v.done {
		if !patch.where.covers(where) {
			continue
		}
		for _, operation := range patch.operations {
			var value jsonValue
			if operation.Value == nil || json.Unmarshal(operation.Value.Raw, &value) == nil {
				e.follow(operation.Op, operation.Path, value.value)
			}
		}
	}
	return e
}

func (v *overrider) warnOfOverlap(at place, e *editor) {
	for _, patch := range v.done {
		if patch.where.covers(e.where) || patch.where.intersect(e.where).isEmpty() || exclusive(patch.where, e.where) {
			continue
		}
		for _, operation := range e.operations {
			if slices.ContainsFunc(patch.operations, func(earlier v1.PatchOperation) bool { return earlier.Path == operation.Path }) {
				at.warn("an earlier rule changes %s of %s in %s; in a member that both match, check the result", operation.Path, v.o.title(), patch.where)
			}
		}
	}
}

// exclusive is true of two sets that need different values of one label.
func exclusive(a, b members) bool {
	if a.selector == nil || b.selector == nil {
		return false
	}
	for key, value := range a.selector.MatchLabels {
		if other, set := b.selector.MatchLabels[key]; set && other != value {
			return true
		}
	}
	return false
}

// changeRest makes the changes that follow those of images, in Karmada's order.
func (e *editor) changeRest(at place, rule overrideRule) {
	for i, change := range rule.Overriders.Command {
		e.changeWords(at.in("commandOverrider[%d]", i), "command", change)
	}
	for i, change := range rule.Overriders.Args {
		e.changeWords(at.in("argsOverrider[%d]", i), "args", change)
	}
	for i, change := range rule.Overriders.Labels {
		e.changeKeys(at.in("labelsOverrider[%d]", i), "labels", change)
	}
	for i, change := range rule.Overriders.Annotations {
		e.changeKeys(at.in("annotationsOverrider[%d]", i), "annotations", change)
	}
	for i, change := range rule.Overriders.Field {
		e.changeText(at.in("fieldOverrider[%d]", i), change)
	}
	for i, change := range rule.Overriders.Plaintext {
		e.change(at.in("plaintext[%d]", i), change.Operator, change.Path, change.Value.value)
	}
}

// pin sets a value that Karmada worked out anew whenever the object changed.
func (e *editor) pin(at place, path string, value any) {
	at.warn("became a fixed value for %s of %s; when that field changes, change the override too", path, e.o.title())
	e.change(at, opReplace, path, value)
}

func (e *editor) changeImages(at place, change imageOverrider, pinned bool) {
	var paths []string
	if change.Predicate != nil {
		paths = []string{change.Predicate.Path}
	} else {
		for i := range listAt(e.state, "spec", "template", "spec", "containers") {
			paths = append(paths, fmt.Sprintf("%s/%d/image", containersPath, i))
		}
	}
	for _, path := range paths {
		old, _ := e.get(path)
		image, valid := changedImage(stringAt(old), change)
		switch {
		case !valid:
			at.fail("the component must be Registry, Repository or Tag, and the operator add, remove or replace")
		case stringAt(old) == "":
			at.warn("left out, for %s has no image at %s", e.o.title(), path)
		case pinned:
			e.pin(at, path, image)
		default:
			e.change(at, opReplace, path, image)
		}
	}
}

func changedImage(image string, change imageOverrider) (changed string, valid bool) {
	var registry, tag string
	repository, digest, _ := strings.Cut(image, "@")
	if first, rest, nested := strings.Cut(repository, "/"); nested && (strings.ContainsAny(first, ".:") || first == "localhost") {
		registry, repository = first, rest
	}
	repository, tag, _ = strings.Cut(repository, ":")
	part := map[string]*string{"Registry": &registry, "Repository": &repository, "Tag": &tag}[change.Component]
	if part == &tag && digest != "" {
		tag, digest = digest, ""
	}
	switch {
	case part == nil:
		return "", false
	case change.Operator == opAdd:
		*part += change.Value
	case change.Operator == opReplace:
		*part = change.Value
	case change.Operator == opRemove:
		*part = ""
	default:
		return "", false
	}
	if strings.Contains(tag, ":") {
		tag, digest = "", tag
	}
	return strings.TrimPrefix(registry+"/"+repository, "/") + strings.TrimSuffix(":"+tag, ":") + strings.TrimSuffix("@"+digest, "@"), true
}

func (e *editor) changeWords(at place, field string, change wordsOverrider) {
	containers := listAt(e.state, "spec", "template", "spec", "containers")
	i := slices.IndexFunc(containers, func(container any) bool { return stringAt(container, "name") == change.ContainerName })
	if i < 0 {
		if e.o.workload != nil {
			at.warn("left out, for %s has no container %q", e.o.title(), change.ContainerName)
		}
		return
	}
	path, words := fmt.Sprintf("%s/%d/%s", containersPath, i, field), listAt(containers[i], field)
	switch change.Operator {
	case opAdd:
		if words == nil {
			at.warn("sets the whole of %s, which %s does not have; if it gets one, change the override too", path, e.o.title())
			for _, word := range change.Value {
				words = append(words, word)
			}
			e.change(at, opAdd, path, append([]any{}, words...))
			return
		}
		for _, word := range change.Value {
			e.change(at, opAdd, path+"/-", word)
		}
	case opRemove:
		kept := slices.DeleteFunc(slices.Clone(words), func(word any) bool { return slices.Contains(change.Value, stringAt(word)) })
		if len(kept) < len(words) {
			e.pin(at, path, kept)
		} else {
			at.warn("left out, for %s has none of these in %s", e.o.title(), path)
		}
	default:
		at.fail("the operator must be add or remove")
	}
}

func (e *editor) changeKeys(at place, field string, change keysOverrider) {
	for _, key := range sortedKeys(change.Value) {
		// Older releases of Karmada wanted the key escaped.
		path := "/metadata/" + field + "/" + escaper.Replace(unescaper.Replace(key))
		if _, exists := e.get(path); !exists && (change.Operator == opRemove || change.Operator == opReplace) {
			at.warn("left out, for %s has no %q to %s", e.o.title(), key, change.Operator)
			continue
		}
		e.change(at, change.Operator, path, change.Value[key])
	}
}

// changeText patches the JSON or YAML that a string holds. Its messages quote nothing, for that may be a secret.
func (e *editor) changeText(at place, change fieldOverrider) {
	old, _ := e.get(change.FieldPath)
	operations, marshal := change.JSON, json.Marshal
	if len(change.YAML) > 0 {
		operations, marshal = change.YAML, yaml.Marshal
	}
	var content any
	data, err := yaml.YAMLToJSON([]byte(stringAt(old)))
	if err != nil || utiljson.Unmarshal(data, &content) != nil || content == nil {
		at.warn("left out, for %s has no JSON or YAML text at %s", e.o.title(), change.FieldPath)
		return
	}
	inner := &editor{state: content}
	for _, operation := range operations {
		if !slices.Contains([]string{opAdd, opRemove, opReplace}, operation.Operator) || !inner.follow(operation.Operator, operation.SubPath, operation.Value.value) {
			at.warn("left out, for %q cannot be applied to %s in the text of %s", operation.Operator, operation.SubPath, e.o.title())
			return
		}
	}
	if data, err = marshal(inner.state); err != nil {
		at.fail("the result cannot be written as text")
		return
	}
	e.pin(at, change.FieldPath, string(data))
}
