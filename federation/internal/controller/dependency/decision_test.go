package dependency

import (
	"errors"
	"strings"
	"testing"
	"time"
	"unique"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"shoal.dev/shoal/federation/internal/capacity"
	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
)

const thisHost = "this-host"

var (
	settings     = ref{configMapKind, "web"}
	errForbidden = apierrors.NewForbidden(builtIn[configMapKind].GroupResource(), "web", errors.New("not here"))
	errTimeout   = errors.New("i/o timeout")
)

// newInput returns the input for a ConfigMap that the workload "first" requires, and that the member lacks.
func newInput(t *testing.T) *input {
	return &input{ref: settings, now: time.Unix(1e9, 0), hostID: thisHost, cluster: east, memberWritable: true,
		source: object(t, "ConfigMap", "", "data: {k: host}"), referrers: []referrer{newReferrer(t, "first", 1, "")}}
}

// newReferrer takes the body of the workload's override for the ConfigMap, if it has one.
func newReferrer(t *testing.T, name string, created int64, override string) referrer {
	r := referrer{workload: capacity.WorkloadKey{Kind: kinds.Deployment, Namespace: "shop", Name: name}, created: created,
		usage: usage{reason: required, current: true}, write: true}
	if override != "" {
		r.overrides = *decode[[]v1.Override](t, "[{clusters: [east], target: {kind: ConfigMap, name: web}, "+override+"}]")
		r.overridesDigest = overridesDigestFor(settings, r.overrides, east)
	}
	return r
}

// carryOut gives the member the object that the input asks for, as a successful write would.
func carryOut(t *testing.T, in *input) {
	t.Helper()
	d := decide(in)
	if d.action != actionWrite {
		t.Fatalf("the action is %d, want a write", d.action)
	}
	in.found = stateOf(d.manifest.Object())
	in.found.uid = "uid"
	in.found.fields = unique.Make(`{"f:data":{"f:k":{}},"f:metadata":{"f:labels":{"f:` + v1.LabelManaged + `":{}},` +
		`"f:annotations":{"f:` + v1.AnnotationHostCluster + `":{},"f:` + v1.AnnotationIntent + `":{}}}}`)
	d.recordWrite(in.found)
	in.history = d.history
}

// outcome is a decision as the first referrer sees it.
type outcome struct {
	Action action
	// Value is what is written to the ConfigMap.
	Value                       string
	Blocks, Inconclusive, Retry bool
	Note, Warning               string
}

// checkOutcome accepts a note or a warning that starts with the wanted one.
func checkOutcome(t *testing.T, in *input, d *decision, want outcome) {
	t.Helper()
	r := d.resultFor(in.ref, in.referrers[0])
	got := outcome{Action: d.action, Blocks: r.blocks, Inconclusive: d.inconclusive, Retry: d.retry, Note: r.note, Warning: r.warning}
	if d.action == actionWrite {
		got.Value, _, _ = unstructured.NestedString(d.manifest, "data", "k")
	}
	if want.Note != "" && strings.HasPrefix(got.Note, want.Note) {
		got.Note = want.Note
	}
	if want.Warning != "" && strings.HasPrefix(got.Warning, want.Warning) {
		got.Warning = want.Warning
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestDecide(t *testing.T) {
	first, second := newReferrer(t, "first", 1, "merge: {data: {k: first}}"), newReferrer(t, "second", 2, "merge: {data: {k: second}}")
	broken := newReferrer(t, "first", 1, "patch: [{op: remove, path: /data/absent}]")
	own := objectState{uid: "uid"}
	foreign := objectState{uid: "uid", managed: true, marks: marks{host: "another"}, fields: unique.Make("")}
	edited := object(t, "ConfigMap", "", "data: {k: edited}")
	write := func(value string) outcome { return outcome{Action: actionWrite, Value: value} }
	ownNote := outcome{Note: "uses the member's own ConfigMap web"}

	for name, c := range map[string]struct {
		// before, if set, leads to a write that comes before the decision.
		before, change func(*input)
		want           outcome
	}{
		"an absent object is created": {want: write("host")},
		"nothing is written at rest":  {before: func(*input) {}},
		"nothing is written after a restart": {
			before: func(*input) {}, change: func(in *input) { in.history = history{} }},
		"a change on the host is copied": {
			before: func(*input) {}, change: func(in *input) { in.source = edited }, want: write("edited")},
		"a field that another manager took is taken back": {
			before: func(*input) {}, change: func(in *input) { in.found.fields = unique.Make("{}") }, want: write("host")},
		"a field that the member drops is not written again": {
			before: func(*input) {},
			change: func(in *input) { in.found.fields, in.history.written.fields = unique.Make("{}"), unique.Make("{}") }},

		"a kind that is never copied": {
			change: func(in *input) { in.sourceErr = errNeverCopied },
			want:   outcome{Action: actionRefuse, Warning: "ConfigMap web is not copied: objects of this kind"}},
		"a kind that is not granted yet": {
			change: func(in *input) { in.sourceErr = errNotGranted },
			want:   outcome{Action: actionRefuse, Retry: true, Warning: "ConfigMap web is not copied: its kind is not granted"}},
		"the host refuses the read": {
			change: func(in *input) { in.sourceErr = errForbidden },
			want:   outcome{Blocks: true, Retry: true, Warning: "ConfigMap web cannot be read on the host"}},
		"the host does not answer, and the member has the object": {
			before: func(*input) {}, change: func(in *input) { in.sourceErr = errTimeout },
			want: outcome{Inconclusive: true, Retry: true, Warning: "ConfigMap web cannot be read on the host: no answer"}},
		"a required object that the host has deleted stays": {
			before: func(*input) {}, change: func(in *input) { in.source = nil },
			want: outcome{Warning: "ConfigMap web is not on the host"}},
		"a missing optional object gives no warning": {
			change: func(in *input) { in.source, in.referrers[0].reason = nil, optional }},
		"an earlier revision gives no warning": {
			change: func(in *input) { in.source, in.referrers[0].current = nil, false }},
		"a token never leaves the host": {
			change: func(in *input) {
				in.kind, in.source = secretKind, object(t, "Secret", "", "type: kubernetes.io/service-account-token")
			},
			want: outcome{Action: actionRefuse, Warning: "Secret web is not copied: it holds a token"}},
		"the original is never overridden": {
			change: func(in *input) { in.memberIsHost, in.referrers = true, []referrer{first} },
			want:   outcome{Note: "ConfigMap web is the host's original here"}},

		"the member's cache has not listed yet": {
			change: func(in *input) { in.foundErr, in.source = errNotListed, nil }, want: outcome{Inconclusive: true}},
		"the member refuses the list": {
			change: func(in *input) { in.foundErr = errForbidden },
			want:   outcome{Action: actionRefuse, Blocks: true, Note: "ConfigMap web cannot be copied: Shoal's account has no right"}},
		"the object is being deleted": {
			before: func(*input) {}, change: func(in *input) { in.found.deleting = true },
			want: outcome{Blocks: true, Note: "ConfigMap web is being deleted"}},
		"the member's own object stays": {change: func(in *input) { in.found = own }, want: ownNote},
		"the member's own object is adopted on request": {
			change: func(in *input) { in.found, in.referrers[0].adoptsUnmarked = own, true }, want: write("host")},
		"a workload that may not write adopts nothing": {
			change: func(in *input) { in.found, in.referrers[0].adoptsUnmarked, in.referrers[0].write = own, true, false }, want: ownNote},
		"an object with a controller is never adopted": {
			change: func(in *input) {
				in.found, in.referrers[0].adoptsUnmarked = objectState{uid: "uid", controlled: true}, true
			},
			want: ownNote},
		"another host's object stays": {
			change: func(in *input) { in.found, in.referrers[0].adoptsUnmarked = foreign, true },
			want:   outcome{Note: "uses the ConfigMap web that another Shoal installation manages"}},
		"another host's object is taken over with its workload": {
			change: func(in *input) { in.found, in.referrers[0].adoptsFromOtherHost = foreign, true }, want: write("host")},

		"a suspended member is not written": {
			change: func(in *input) { in.memberWritable = false }, want: outcome{Blocks: true}},
		"a need that has ended is not written": {
			change: func(in *input) { in.referrers[0].withdrawn = true }, want: outcome{Blocks: true}},
		"a frozen workload keeps what it has": {
			before: func(*input) {}, change: func(in *input) { in.source, in.referrers[0].write = edited, false }},

		"the oldest workload's overrides win on a new object": {
			change: func(in *input) { in.referrers = []referrer{second, first} },
			want:   outcome{Action: actionWrite, Value: "first", Warning: "ConfigMap web is shared with FleetDeployment/first"}},
		"overrides win over none": {
			change: func(in *input) { in.referrers = append(in.referrers, second) },
			want:   outcome{Action: actionWrite, Value: "second", Warning: "ConfigMap web is shared with FleetDeployment/second"}},
		"the overrides that the object has stay": {
			before: func(in *input) { in.referrers = []referrer{second} },
			change: func(in *input) { in.referrers = []referrer{first, second} },
			want:   outcome{Warning: "ConfigMap web is shared with FleetDeployment/second"}},
		"they stay after a restart until their workload has declared": {
			before: func(in *input) { in.referrers = []referrer{second} },
			change: func(in *input) {
				in.referrers, in.overriderUndeclared, in.history = []referrer{first}, true, history{}
			},
			want: outcome{Inconclusive: true, Retry: true, Note: "ConfigMap web keeps the overrides of FleetDeployment/second"}},
		"a failing override lets the next workload's win on a new object": {
			change: func(in *input) { in.referrers = []referrer{broken, second} },
			want:   outcome{Action: actionWrite, Value: "second", Blocks: true, Note: "an override of ConfigMap web does not apply", Warning: "spec.overrides[0]"}},
		"an override that begins to fail leaves the object as it is": {
			before: func(in *input) { in.referrers = []referrer{first} },
			change: func(in *input) { in.referrers = []referrer{broken, second} },
			want:   outcome{Action: actionRefuse, Blocks: true, Note: "an override of ConfigMap web does not apply", Warning: "spec.overrides[0]"}},
	} {
		t.Run(name, func(t *testing.T) {
			in := newInput(t)
			if c.before != nil {
				c.before(in)
				carryOut(t, in)
			}
			if c.change != nil {
				c.change(in)
			}
			checkOutcome(t, in, decide(in), c.want)
		})
	}
}

func TestFailedWrites(t *testing.T) {
	const refused, outOfDate = "ConfigMap web was refused", "ConfigMap web is out of date, because the member refused the change"
	invalid := apierrors.NewInvalid(configMapKind, "web", nil)
	conflict := apierrors.NewConflict(schema.GroupResource{}, "web", errors.New("changed"))
	for name, c := range map[string]struct {
		exists bool
		err    error
		want   outcome
		next   action
	}{
		"a refused creation holds the pods back": {false, errForbidden, outcome{Blocks: true, Retry: true, Note: refused}, actionWrite},
		"a refused change does not":              {true, errForbidden, outcome{Retry: true, Note: outOfDate}, actionWrite},
		"an invalid creation is tried again":     {false, invalid, outcome{Blocks: true, Retry: true, Note: refused}, actionWrite},
		"an invalid change is not":               {true, invalid, outcome{Note: outOfDate}, actionRefuse},
		"an error that may pass is no refusal": {false, apierrors.NewTooManyRequests("slow down", 1),
			outcome{Blocks: true, Retry: true, Note: "ConfigMap web could not be written: slow down"}, actionWrite},
		"a conflict is not reported": {true, conflict, outcome{Inconclusive: true, Retry: true, Note: outOfDate}, actionWrite},
		"a timeout is not reported":  {true, errTimeout, outcome{Inconclusive: true, Retry: true, Note: outOfDate}, actionWrite},
	} {
		t.Run(name, func(t *testing.T) {
			in := newInput(t)
			if c.exists {
				carryOut(t, in)
			}
			in.source = object(t, "ConfigMap", "", "data: {k: edited}")
			d := decide(in)
			d.recordFailure(in, c.err)
			c.want.Action, c.want.Value = actionWrite, "edited"
			checkOutcome(t, in, d, c.want)
			in.history = d.history
			if next := decide(in).action; next != c.next {
				t.Errorf("the next action is %d, want %d", next, c.next)
			}
		})
	}
}

func TestDriftIsUndoneAfterLongerPauses(t *testing.T) {
	in := newInput(t)
	carryOut(t, in)
	deleteAndRepair := func() time.Duration {
		in.found = objectState{}
		d := decide(in)
		if paused := d.retryAfter > 0; paused != strings.Contains(d.note, "keeps changing") || paused == (d.action == actionWrite) {
			t.Errorf("with a pause of %s, the action is %d and the note %q", d.retryAfter, d.action, d.note)
		}
		in.history, in.now = d.history, in.now.Add(d.retryAfter)
		carryOut(t, in)
		return d.retryAfter
	}
	for i, seconds := range []int{0, 5, 10, 20, 40, 60, 60} {
		if got := deleteAndRepair(); got != time.Duration(seconds)*time.Second {
			t.Errorf("change %d is undone after %s, want %ds", i+1, got, seconds)
		}
	}
	in.now = in.now.Add(longestDriftPause + time.Second)
	if got := deleteAndRepair(); got != 0 {
		t.Errorf("after a quiet minute a change is undone after %s, want at once", got)
	}
}

func TestPullSecretsComeFromTheAccountThatPodsUse(t *testing.T) {
	account := object(t, "ServiceAccount", "", "imagePullSecrets: [{name: registry}]")
	for name, c := range map[string]struct {
		source       *unstructured.Unstructured
		found        objectState
		want         []string
		wantInMember bool
	}{
		"the host's":                    {source: account, want: []string{"registry"}},
		"the member's own":              {source: account, found: objectState{uid: "uid"}},
		"one that the host has deleted": {found: objectState{uid: "uid", managed: true}, wantInMember: true},
	} {
		in := newInput(t)
		in.kind, in.source, in.found, in.pullSecrets = accountKind, c.source, c.found, []string{"earlier"}
		if d := decide(in); !cmp.Equal(d.pullSecrets, c.want) || d.pullSecretsInMember != c.wantInMember {
			t.Errorf("%s: got %v and %t, want %v and %t", name, d.pullSecrets, d.pullSecretsInMember, c.want, c.wantInMember)
		}
	}
}

func TestDecideRemoval(t *testing.T) {
	marked := objectState{uid: "uid", managed: true, marks: marks{host: thisHost}}
	orphaned, deleting, foreign := marked, marked, marked
	orphaned.orphaned, deleting.deleting, foreign.host = true, true, "another"
	for name, c := range map[string]struct {
		kind      schema.GroupKind
		found     objectState
		usedByPod bool
		want      action
	}{
		"a marked object":               {secretKind, marked, false, actionDelete},
		"one that a pod uses":           {secretKind, marked, true, actionRefuse},
		"one that an orphan uses":       {secretKind, orphaned, true, actionUnmark},
		"one that is being deleted":     {secretKind, deleting, false, actionKeep},
		"one that has gone":             {secretKind, objectState{}, false, actionKeep},
		"another host's":                {secretKind, foreign, false, actionKeep},
		"the member's own":              {secretKind, objectState{uid: "uid"}, false, actionKeep},
		"a volume claim":                {claimKind, marked, false, actionKeep},
		"a volume claim of an orphan's": {claimKind, orphaned, false, actionUnmark},
	} {
		if got := decideRemoval(c.kind, c.found, thisHost, c.usedByPod); got != c.want {
			t.Errorf("%s: the action is %d, want %d", name, got, c.want)
		}
	}
}
