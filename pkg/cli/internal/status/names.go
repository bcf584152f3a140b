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

// mostNames is how many names an error offers.
const mostNames = 20

func kindNamed(word string) (*kinds.Kind, bool) {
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
	_, ok := kindNamed(word)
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

// parse reads NAME or KIND/NAME, and returns the kinds that it may mean.
func parse(ref string) (among []*kinds.Kind, name string, err error) {
	word, name, qualified := strings.Cut(ref, "/")
	k, known := kindNamed(word)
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

// Key tells a workload from all others.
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

// Where words a namespace, or "" for all, for the end of a sentence.
func Where(namespace string) string {
	if namespace == "" {
		return "in any namespace"
	}
	return "in namespace " + namespace
}

// Pick returns the one of the workloads that NAME or KIND/NAME means. An error says where they are from, as in
// "in namespace shop".
func Pick(workloads []v1.Workload, where, ref string) (v1.Workload, error) {
	among, name, err := parse(ref)
	if err != nil {
		return nil, err
	}
	var (
		match      v1.Workload
		ways, near []string
		namespaces = map[string]bool{}
	)
	for _, w := range workloads {
		if w.GetName() != name {
			continue
		}
		near = append(near, Ref(w))
		if slices.ContainsFunc(among, func(k *kinds.Kind) bool { return k.Name == w.WorkloadKind() }) {
			match = w
			namespaces[w.GetNamespace()] = true
			ways = append(ways, Ref(w)+" -n "+w.GetNamespace())
		}
	}
	names := Names(workloads)
	missing := fmt.Sprintf("there is no workload %q %s", ref, where)
	switch {
	case len(ways) == 1:
		return match, nil
	case len(namespaces) == 1:
		return nil, fmt.Errorf("%q is ambiguous; write %s", ref, strings.Join(near, " or "))
	case len(ways) > 1:
		return nil, fmt.Errorf("%q is ambiguous; write one of %s", ref, util.JoinList(ways, mostNames))
	case len(names) == 0:
		return nil, fmt.Errorf("%s, nor any other", missing)
	case len(near) > 0:
		return nil, fmt.Errorf("%s; did you mean %s?", missing, near[0])
	}
	if closest := manifest.Closest(name, names); closest != "" {
		return nil, fmt.Errorf("%s; did you mean %s?", missing, closest)
	}
	return nil, fmt.Errorf("%s; the workloads are %s", missing, util.JoinList(names, mostNames))
}
