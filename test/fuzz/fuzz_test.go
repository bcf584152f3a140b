// Package fuzz_test gives the real controller whatever a real API server accepts of generated workloads, Migrations
// and applications.
package fuzz_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"shoal.dev/shoal/internal/kinds"
	"shoal.dev/shoal/internal/render/jsontree"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework"
	"shoal.dev/shoal/test/framework/sandbox"
)

const (
	// casesPerRound run side by side. Each is a workload that is edited a few times, and a Migration. One in four then
	// becomes part of an application.
	casesPerRound = 24
	editsPerCase  = 6

	refused, notStalled = "refused by the host", "NotStalled"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first case")
	runFor    = flag.Duration("for", 0, "how long to go on after the first two rounds")
)

// commandFailure matches the output of a command that has failed. It may exit with 1 for a shortfall, but prints no error.
var commandFailure = regexp.MustCompile(`(?m)^(panic|error): (?s:.*)|.*` + v1.StalledInternalError + `.*`)

type fuzzer struct {
	*framework.Framework
	schemas map[string]*schema

	mu sync.Mutex
	// outcomes counts the objects by what became of them.
	outcomes map[string]int
}

func TestWhateverTheAPIServerAcceptsIsServed(t *testing.T) {
	g := NewWithT(t)
	options := framework.Options{}
	for _, name := range []string{"a", "b", "c"} {
		options.Members = append(options.Members, sandbox.ClusterOptions{Name: name, Nodes: 2, APIOnly: true})
	}
	fleet, err := framework.Start(t.Context(), options)
	g.Expect(err).NotTo(HaveOccurred())
	defer fleet.Stop()
	f := &fuzzer{Framework: fleet, schemas: map[string]*schema{}, outcomes: map[string]int{}}
	definitions := &apiextensionsv1.CustomResourceDefinitionList{}
	g.Expect(f.Host.Client.List(t.Context(), definitions)).To(Succeed())
	for _, crd := range definitions.Items {
		f.schemas[crd.Spec.Names.Kind] = crd.Spec.Versions[0].Schema.OpenAPIV3Schema
	}
	g.Expect(f.Host.Client.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: "settings"},
		Data: map[string]string{"key": "value"}})).To(Succeed())

	seed := *firstSeed
	for round, end := 0, time.Now().Add(*runFor); (round < 2 || time.Now().Before(end)) && !t.Failed(); round++ {
		f.runRound(t, seed)
		seed += casesPerRound
	}
	t.Logf("the seeds %d to %d gave: %v", *firstSeed, seed-1, f.outcomes)
	for _, outcome := range []string{refused, notStalled, v1.StalledInvalidOverride, v1.StalledInvalidSpec, v1.KindMigration, v1.KindFleetApplication} {
		g.Expect(f.outcomes).To(HaveKey(outcome), "the generator must reach each outcome")
	}
}

func (f *fuzzer) runRound(t *testing.T, firstSeed uint64) {
	g, logged := NewWithT(t), len(f.Controller.Log())
	var running sync.WaitGroup
	for seed := firstSeed; seed < firstSeed+casesPerRound; seed++ {
		running.Go(func() {
			if err := f.runCase(t.Context(), seed); err != nil {
				t.Errorf("seed %d: %.3000v", seed, err)
			}
		})
	}
	running.Wait()

	for _, command := range [][]string{{"status", "-o", "wide"}, {"plan"}, {"plan", "--lose", "a"}} {
		out, _ := f.Command(t.Context(), command...).CombinedOutput()
		g.Expect(commandFailure.FindString(string(out))).To(BeEmpty(), "%v, with the seeds from %d", command, firstSeed)
	}
	g.Expect(f.Host.Kubectl("delete", "migrations,fleetapplications,fleetdeployments,fleetreplicasets,fleetstatefulsets", "--all", "--wait=false")).Error().NotTo(HaveOccurred())
	g.Eventually(func() (string, error) {
		return f.Host.Kubectl("get", "migrations,fleetapplications,fleetdeployments,fleetreplicasets,fleetstatefulsets", "-o", "name")
	}, 2*time.Minute, 200*time.Millisecond).Should(BeEmpty(), "seeds from %d", firstSeed)
	g.Expect(strings.ToLower(f.Controller.Log()[logged:])).NotTo(ContainSubstring("panic"), "seeds from %d", firstSeed)
}

// runCase leaves its objects on the host.
func (f *fuzzer) runCase(ctx context.Context, seed uint64) error {
	g, name := generator{rand.New(rand.NewPCG(seed, 0))}, fmt.Sprint("seed-", seed)
	kind := pick(g, kinds.All...).Name
	spec := framework.Spec(name, 3)
	spec.Dependencies.Include = []v1.ObjectRef{{Kind: "ConfigMap", Name: "settings"}}
	w := map[string]any{"spec": clone(spec)}
	for range editsPerCase {
		next := jsontree.Map(clone(w))
		for range 1 + g.IntN(2) {
			g.changeWorkload(f.schemas[kind], next)
		}
		jsontree.Map(next, "spec")["suspend"] = false // A suspended workload cannot be deleted.
		outcome, err := f.submit(ctx, kind, name, next)
		if err != nil {
			return err
		}
		// Most edits start from a workload that works, so that they reach the later steps too.
		if outcome == notStalled || outcome != refused && g.IntN(4) == 0 {
			w = next
		}
	}

	move := map[string]any{"spec": pick(g,
		map[string]any{"workload": map[string]any{"kind": kind, "name": name}, "from": map[string]any{"cluster": "a"}, "to": map[string]any{"cluster": "b"}},
		map[string]any{"from": map[string]any{"cluster": "a", "pod": name}, "to": map[string]any{"node": "a-1"}})}
	g.changeAt(f.schemas[v1.KindMigration], move, "spec")
	if _, err := f.submit(ctx, v1.KindMigration, name, move); err != nil || seed%4 != 0 {
		return err
	}
	return f.addApplication(ctx, g, kind, name)
}

func (f *fuzzer) addApplication(ctx context.Context, g generator, kind, name string) error {
	w := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: name}}
	w.SetGroupVersionKind(v1.GroupVersion.WithKind(kind))
	label := fmt.Appendf(nil, `{"metadata": {"labels": {%q: %q}}}`, v1.LabelApplication, name)
	if err := f.Host.Client.Patch(ctx, w, client.RawPatch(types.MergePatchType, label)); client.IgnoreNotFound(err) != nil {
		return err
	}
	for range editsPerCase {
		application := map[string]any{"spec": map[string]any{"colocate": map[string]any{}}}
		for range 1 + g.IntN(3) {
			g.changeAt(f.schemas[v1.KindFleetApplication], application, "spec")
		}
		if _, err := f.submit(ctx, v1.KindFleetApplication, name, application); err != nil {
			return err
		}
	}
	return nil
}

// submit creates the object or replaces its spec. If the host accepts that, it waits for the controller's status,
// and returns the reason of its Stalled condition.
func (f *fuzzer) submit(ctx context.Context, kind, name string, content map[string]any) (outcome string, err error) {
	object := &unstructured.Unstructured{Object: map[string]any{"spec": content["spec"]}}
	object.SetGroupVersionKind(v1.GroupVersion.WithKind(kind))
	object.SetNamespace(metav1.NamespaceDefault)
	object.SetName(name)
	patch, err := json.Marshal([]any{map[string]any{"op": "replace", "path": "/spec", "value": content["spec"]}})
	if err != nil {
		return "", err
	}
	if err = f.Host.Client.Patch(ctx, object, client.RawPatch(types.JSONPatchType, patch)); apierrors.IsNotFound(err) {
		err = f.Host.Client.Create(ctx, object)
	}
	if _, answered := errors.AsType[*apierrors.StatusError](err); answered {
		return f.count(refused), nil
	}
	if err != nil {
		return "", err
	}

	var stalled string
	err = wait.PollUntilContextTimeout(ctx, 200*time.Millisecond, time.Minute, false, func(ctx context.Context) (bool, error) {
		if err := f.Host.Client.Get(ctx, client.ObjectKeyFromObject(object), object); err != nil {
			return false, err
		}
		for _, condition := range jsontree.List(object.Object, "status", "conditions") {
			if jsontree.String(condition, "type") == v1.ConditionStalled {
				stalled = jsontree.String(condition, "reason")
			}
		}
		return jsontree.Value(object.Object, "status", "observedGeneration") == object.GetGeneration(), nil
	})
	if err != nil || stalled == v1.StalledInternalError {
		return "", fmt.Errorf("waiting for the status of a %s: %w: %v\n%s\n%s", kind, cmp.Or(err, errors.New(stalled)), object.Object["status"], f.Controller.Tail(), patch)
	}
	if kind == v1.KindMigration || kind == v1.KindFleetApplication {
		stalled = kind
	}
	return f.count(stalled), nil
}

func (f *fuzzer) count(outcome string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.outcomes[outcome]++
	return outcome
}
