package status

import (
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/util"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/pkg/cli/internal/manifest"
)

// maxListedNames is how many names an error lists.
const maxListedNames = 20

func lookupKind(word string) (*kinds.Kind, bool) {
	word = strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(word), "."+v1.GroupVersion.Group), "."+v1.GroupVersion.Version)
	for _, k := range kinds.All {
		if lower := strings.ToLower(k.Name); word == lower || word == lower+"s" || slices.Contains(k.Aliases, word) {
			return k, true
		}
	}
	return nil, false
}

// IsKind reports whether a word names a kind of workload, in any of the forms that kubectl takes.
func IsKind(word string) bool {
	_, ok := lookupKind(word)
	return ok
}

// KindNames lists the kinds of workload for a message, as in "A, B or C".
func KindNames() string { return listKinds(" or ", func(k *kinds.Kind) string { return k.Name }) }

func withShortName(k *kinds.Kind) string { return strings.ToLower(k.Name) + " (" + k.Aliases[0] + ")" }

func listKinds(conjunction string, format func(*kinds.Kind) string) string {
	names := make([]string, len(kinds.All))
	for i, k := range kinds.All {
		names[i] = format(k)
	}
	last := len(names) - 1
	return strings.Join(names[:last], ", ") + conjunction + names[last]
}

// parseRef reads NAME or KIND/NAME, and returns the kinds that it may mean.
func parseRef(ref string) (candidates []*kinds.Kind, name string, err error) {
	word, name, qualified := strings.Cut(ref, "/")
	k, known := lookupKind(word)
	switch {
	case ref != "" && !qualified:
		return kinds.All, ref, nil
	case name == "" || strings.Contains(name, "/"):
		return nil, "", fmt.Errorf("%q is not a workload; write NAME or KIND/NAME", ref)
	case !known:
		return nil, "", fmt.Errorf("%q is not a kind of workload; the kinds are %s\nA namespace is given with -n", word, listKinds(" and ", withShortName))
	}
	return []*kinds.Kind{k}, name, nil
}

// Ref writes a workload as KIND/NAME.
func Ref(w v1.Workload) string { return strings.ToLower(w.WorkloadKind()) + "/" + w.GetName() }

// Key identifies a workload among those of all namespaces and kinds.
func Key(w v1.Workload) string { return w.GetNamespace() + "/" + Ref(w) }

// Names writes each workload as NAME, or as KIND/NAME where another in its namespace has that name.
func Names(workloads []v1.Workload) []string {
	uses := map[client.ObjectKey]int{}
	for _, w := range workloads {
		uses[client.ObjectKeyFromObject(w)]++
	}
	names := make([]string, len(workloads))
	for i, w := range workloads {
		names[i] = w.GetName()
		if uses[client.ObjectKeyFromObject(w)] > 1 {
			names[i] = Ref(w)
		}
	}
	return names
}

// Where describes a namespace, or all of them for "", at the end of a sentence.
func Where(namespace string) string {
	if namespace == "" {
		return "in any namespace"
	}
	return "in namespace " + namespace
}

// Pick returns the workload that NAME or KIND/NAME refers to. where is used in errors, as in "in namespace shop".
func Pick(workloads []v1.Workload, where, ref string) (v1.Workload, error) {
	candidates, name, err := parseRef(ref)
	if err != nil {
		return nil, err
	}
	var (
		match                   v1.Workload
		qualifiedRefs, sameName []string
		namespaces              = map[string]bool{}
	)
	for _, w := range workloads {
		if w.GetName() != name {
			continue
		}
		sameName = append(sameName, Ref(w))
		if slices.ContainsFunc(candidates, func(k *kinds.Kind) bool { return k.Name == w.WorkloadKind() }) {
			match = w
			namespaces[w.GetNamespace()] = true
			qualifiedRefs = append(qualifiedRefs, Ref(w)+" -n "+w.GetNamespace())
		}
	}
	names := Names(workloads)
	missing := fmt.Sprintf("there is no workload %q %s", ref, where)
	switch {
	case len(qualifiedRefs) == 1:
		return match, nil
	case len(namespaces) == 1:
		return nil, fmt.Errorf("%q is ambiguous; write %s", ref, strings.Join(sameName, " or "))
	case len(qualifiedRefs) > 1:
		return nil, fmt.Errorf("%q is ambiguous; write one of %s", ref, util.JoinList(qualifiedRefs, maxListedNames))
	case len(names) == 0:
		return nil, fmt.Errorf("%s, nor any other", missing)
	case len(sameName) > 0:
		return nil, fmt.Errorf("%s; did you mean %s?", missing, sameName[0])
	}
	if closest := manifest.Closest(name, names); closest != "" {
		return nil, fmt.Errorf("%s; did you mean %s?", missing, closest)
	}
	return nil, fmt.Errorf("%s; the workloads are %s", missing, util.JoinList(names, maxListedNames))
}
