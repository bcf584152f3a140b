package importer

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/yaml"

	"shoal.dev/shoal/internal/podspec"
	"shoal.dev/shoal/internal/render/jsontree"
)

const containersPath = "/spec/template/spec/containers"

// changeOtherFields applies the overriders that Karmada runs after those for images, in the same order.
func (e *patchBuilder) changeOtherFields(at location, rule overrideRule) {
	for i, change := range rule.Overriders.Command {
		e.changeArguments(at.in("commandOverrider[%d]", i), "command", change)
	}
	for i, change := range rule.Overriders.Args {
		e.changeArguments(at.in("argsOverrider[%d]", i), "args", change)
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

// setConstant sets a constant, with a warning, where Karmada recomputed the value whenever the object changed.
func (e *patchBuilder) setConstant(at location, path string, value any) {
	at.warn("became a fixed value for %s of %s; when that field changes, change the override too", path, e.o.title())
	e.change(at, jsontree.Replace, path, value)
}

func (e *patchBuilder) changeImages(at location, change imageOverrider, asConstant bool) {
	var paths []string
	if change.Predicate != nil {
		paths = []string{change.Predicate.Path}
	} else {
		for i := range jsontree.List(e.state, "spec", "template", "spec", "containers") {
			paths = append(paths, fmt.Sprintf("%s/%d/image", containersPath, i))
		}
	}
	for _, path := range paths {
		old, _ := e.get(path)
		parsed, isImage := podspec.ParseImage(jsontree.String(old))
		image, valid := changedImage(parsed, change)
		switch {
		case !valid:
			at.fail("the component must be Registry, Repository or Tag, and the operator add, remove or replace")
		case !isImage && !asConstant:
			// The rule became an imageRegistry override, which takes any image.
		case !isImage:
			at.warn("left out, because %s has no valid image at %s", e.o.title(), path)
		case asConstant:
			e.setConstant(at, path, image)
		default:
			e.change(at, jsontree.Replace, path, image)
		}
	}
}

func (e *patchBuilder) changeArguments(at location, field string, change argumentsOverrider) {
	containers := jsontree.List(e.state, "spec", "template", "spec", "containers")
	i := slices.IndexFunc(containers, func(container any) bool { return jsontree.String(container, "name") == change.ContainerName })
	if i < 0 {
		if e.o.workload != nil {
			at.warn("left out, because %s has no container %q", e.o.title(), change.ContainerName)
		}
		return
	}
	path, arguments := fmt.Sprintf("%s/%d/%s", containersPath, i, field), jsontree.List(containers[i], field)
	switch change.Operator {
	case jsontree.Add:
		if arguments == nil {
			at.warn("sets the whole of %s, which %s does not have; if it gets one, change the override too", path, e.o.title())
			for _, argument := range change.Value {
				arguments = append(arguments, argument)
			}
			e.change(at, jsontree.Add, path, append([]any{}, arguments...))
			return
		}
		for _, argument := range change.Value {
			e.change(at, jsontree.Add, path+"/-", argument)
		}
	case jsontree.Remove:
		kept := slices.DeleteFunc(slices.Clone(arguments), func(argument any) bool { return slices.Contains(change.Value, jsontree.String(argument)) })
		if len(kept) < len(arguments) {
			e.setConstant(at, path, kept)
		} else {
			at.warn("left out, because %s has none of these in %s", e.o.title(), path)
		}
	default:
		at.fail("the operator must be add or remove")
	}
}

func (e *patchBuilder) changeKeys(at location, field string, change keysOverrider) {
	for _, key := range sortedKeys(change.Value) {
		// Older releases of Karmada wanted the key escaped.
		path := "/metadata/" + field + "/" + jsontree.Escape(jsontree.Unescape(key))
		if _, exists := e.get(path); !exists && (change.Operator == jsontree.Remove || change.Operator == jsontree.Replace) {
			at.warn("left out, because %s has no %q to %s", e.o.title(), key, change.Operator)
			continue
		}
		e.change(at, change.Operator, path, change.Value[key])
	}
}

// changeText patches the JSON or YAML that a string holds. Its messages quote nothing, because that may be a secret.
func (e *patchBuilder) changeText(at location, change fieldOverrider) {
	old, _ := e.get(change.FieldPath)
	operations, marshal := change.JSON, json.Marshal
	if len(change.YAML) > 0 {
		operations, marshal = change.YAML, yaml.Marshal
	}
	var content any
	data, err := yaml.YAMLToJSON([]byte(jsontree.String(old)))
	if err != nil || utiljson.Unmarshal(data, &content) != nil || content == nil {
		at.warn("left out, because %s has no JSON or YAML text at %s", e.o.title(), change.FieldPath)
		return
	}
	inner := &patchBuilder{state: content}
	for _, operation := range operations {
		if !isOperation(operation.Operator) || !inner.simulate(operation.Operator, operation.SubPath, operation.Value.value) {
			at.warn("left out, for %q cannot be applied to %s in the text of %s", operation.Operator, operation.SubPath, e.o.title())
			return
		}
	}
	if data, err = marshal(inner.state); err != nil {
		at.fail("the result cannot be written as text")
		return
	}
	e.setConstant(at, change.FieldPath, string(data))
}

func changedImage(image podspec.Image, change imageOverrider) (changed string, valid bool) {
	part := map[string]*string{"Registry": &image.Registry, "Repository": &image.Repository, "Tag": &image.Tag}[change.Component]
	// To Karmada, the component Tag is the digest if there is one.
	if part == &image.Tag && image.Digest != "" {
		image.Tag, image.Digest = image.Digest, ""
	}
	switch {
	case part == nil:
		return "", false
	case change.Operator == jsontree.Add:
		*part += change.Value
	case change.Operator == jsontree.Replace:
		*part = change.Value
	case change.Operator == jsontree.Remove:
		*part = ""
	default:
		return "", false
	}
	if strings.Contains(image.Tag, ":") {
		image.Tag, image.Digest = "", image.Tag
	}
	return image.String(), true
}
