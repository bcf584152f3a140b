package capacity

import (
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"shoal.dev/shoal/internal/kinds"
	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/scheduler"
)

const shop = "shop"

var (
	noon    = time.Unix(1_800_000_000, 0)
	web     = WorkloadKey{kinds.Deployment, shop, "web"}
	api     = WorkloadKey{kinds.Deployment, shop, "api"}
	db      = WorkloadKey{kinds.StatefulSet, shop, "db"}
	standby = WorkloadKey{kinds.ReplicaSet, shop, "web-standby"}
)

// newSyncedCache has listed these objects, and its clock stands at noon.
func newSyncedCache(listener Listener, objects ...metav1.Object) *Cache {
	cache := NewCache(listener)
	cache.now = func() time.Time { return noon }
	relist(cache, objects...)
	return cache
}

func relist(cache *Cache, objects ...metav1.Object) {
	lists := []func(){
		cache.PodSink().Relist(), cache.NodeSink().Relist(), cache.QuotaSink().Relist(),
		cache.LimitRangeSink().Relist(), cache.PriorityClassSink().Relist(), cache.RuntimeClassSink().Relist(),
	}
	put(cache, objects...)
	for _, done := range lists {
		done()
	}
}

func put(cache *Cache, objects ...metav1.Object) {
	for _, object := range objects {
		putIt, _ := eventsOf(cache, object)
		putIt()
	}
}

func remove(cache *Cache, object metav1.Object) {
	_, removeIt := eventsOf(cache, object)
	removeIt()
}

func eventsOf(cache *Cache, object metav1.Object) (put, remove func()) {
	switch o := object.(type) {
	case *corev1.Pod:
		return events(cache.PodSink(), o)
	case *corev1.Event:
		return events(cache.WarningSink(), o)
	case *corev1.Node:
		return events(cache.NodeSink(), o)
	case *corev1.ResourceQuota:
		return events(cache.QuotaSink(), o)
	case *corev1.LimitRange:
		return events(cache.LimitRangeSink(), o)
	case *schedulingv1.PriorityClass:
		return events(cache.PriorityClassSink(), o)
	case *nodev1.RuntimeClass:
		return events(cache.RuntimeClassSink(), o)
	default:
		panic(fmt.Sprintf("no sink takes a %T", object))
	}
}

func events[T any](s Sink[T], object T) (put, remove func()) {
	return func() { s.Put(object) }, func() { s.Remove(object) }
}

func objects(all ...metav1.Object) []metav1.Object { return all }

// resources parses such as "cpu=1 memory=2Gi".
func resources(text string) corev1.ResourceList {
	if text == "" {
		return nil
	}
	list := corev1.ResourceList{}
	for field := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(field, "=")
		list[corev1.ResourceName(name)] = resource.MustParse(value)
	}
	return list
}

func newNode(name, allocatable string, changes ...func(*corev1.Node)) *corev1.Node {
	n := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name}},
		Status: corev1.NodeStatus{
			Allocatable: resources("pods=110 " + allocatable),
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
	for _, change := range changes {
		change(n)
	}
	return n
}

// newNodes names them n0, n1 and so on.
func newNodes(count int, allocatable string, more ...metav1.Object) []metav1.Object {
	for i := range count {
		more = append(more, newNode(fmt.Sprint("n", i), allocatable))
	}
	return more
}

func cordoned(n *corev1.Node) { n.Spec.Unschedulable = true }

func taintedWith(effect corev1.TaintEffect) func(*corev1.Node) {
	return func(n *corev1.Node) {
		n.Spec.Taints = append(n.Spec.Taints, corev1.Taint{Key: "dedicated", Effect: effect})
	}
}

func inZone(zone string) func(*corev1.Node) { return func(n *corev1.Node) { n.Labels["zone"] = zone } }

func downSince(t time.Time) func(*corev1.Node) {
	return func(n *corev1.Node) {
		n.Status.Conditions[0].Status, n.Status.Conditions[0].LastTransitionTime = corev1.ConditionUnknown, metav1.NewTime(t)
	}
}

type podChange = func(*corev1.Pod)

func newContainer(name, requests, limits string) corev1.Container {
	return corev1.Container{
		Name: name, Image: "example.com/web:1",
		Resources: corev1.ResourceRequirements{Requests: resources(requests), Limits: resources(limits)},
	}
}

func newPod(owner WorkloadKey, name, node, requests string, changes ...podChange) *corev1.Pod {
	p := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: shop, Name: name, Labels: map[string]string{"app": owner.Name}},
		Spec:       corev1.PodSpec{NodeName: node, Containers: []corev1.Container{newContainer("main", requests, "")}},
	}
	if owner.Kind != "" {
		ownBy(p, owner)
	}
	for _, change := range changes {
		change(p)
	}
	return p
}

func ownBy(p *corev1.Pod, owner WorkloadKey) {
	ref := metav1.OwnerReference{APIVersion: "apps/v1", Kind: owner.Kind, Name: owner.Name, Controller: new(true)}
	if owner.Kind == kinds.Deployment {
		ref.Kind, ref.Name = kinds.ReplicaSet, owner.Name+"-7d9c"
		p.Labels[appsv1.DefaultDeploymentUniqueLabelKey] = "7d9c"
	}
	p.Namespace, p.OwnerReferences = owner.Namespace, []metav1.OwnerReference{ref}
}

// newPods spreads an owner's pods over n0, n1 and so on.
func newPods(owner WorkloadKey, count, nodes int, requests string, more ...metav1.Object) []metav1.Object {
	for i := range count {
		more = append(more, newPod(owner, fmt.Sprint(owner.Name, "-", i), fmt.Sprint("n", i%nodes), requests))
	}
	return more
}

func requirementsOf(p *corev1.Pod) *PodRequirements {
	return NewPodRequirements(p.Namespace, &corev1.PodTemplateSpec{ObjectMeta: p.ObjectMeta, Spec: p.Spec})
}

func queryFor(owner WorkloadKey, requests string, changes ...podChange) Query {
	return Query{WorkloadKey: owner, Requirements: requirementsOf(newPod(owner, "", "", requests, changes...))}
}

func (q Query) refitted() Query { q.Refit = true; return q }

func (q Query) withStandby() Query { q.Standby = standby; return q }

func (q Query) growingTo(limits string) Query {
	q.Autoscaling = &v1.NodeAutoscaling{Limits: resources(limits)}
	return q
}

func known(held, free int32, bound string) scheduler.Room {
	return scheduler.Room{Known: true, Held: held, Free: free, Bound: bound}
}

func terminating(p *corev1.Pod)   { p.DeletionTimestamp = new(metav1.NewTime(noon)) }
func finished(p *corev1.Pod)      { p.Status.Phase = corev1.PodSucceeded }
func isPlaceholder(p *corev1.Pod) { p.Labels[v1.LabelStandbyFor] = "uid"; priority(-10)(p) }
func tolerant(p *corev1.Pod) {
	p.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
}

func isReady(p *corev1.Pod) {
	p.Status.Conditions = append(p.Status.Conditions, corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionTrue})
}

func priority(value int32) podChange  { return func(p *corev1.Pod) { p.Spec.Priority = &value } }
func ofClass(name string) podChange   { return func(p *corev1.Pod) { p.Spec.PriorityClassName = name } }
func runtimeOf(name string) podChange { return func(p *corev1.Pod) { p.Spec.RuntimeClassName = &name } }

func limitedTo(limits string) podChange {
	return func(p *corev1.Pod) { p.Spec.Containers[0].Resources.Limits = resources(limits) }
}

func selecting(zone string) podChange {
	return func(p *corev1.Pod) { p.Spec.NodeSelector = map[string]string{"zone": zone} }
}

func listening(port corev1.ContainerPort) podChange {
	port.ContainerPort = max(port.ContainerPort, port.HostPort)
	return func(p *corev1.Pod) { p.Spec.Containers[0].Ports = append(p.Spec.Containers[0].Ports, port) }
}

func withInit(name, requests string, sidecar bool) podChange {
	return func(p *corev1.Pod) {
		c := newContainer(name, requests, "")
		if sidecar {
			c.RestartPolicy = new(corev1.ContainerRestartPolicyAlways)
		}
		p.Spec.InitContainers = append(p.Spec.InitContainers, c)
	}
}

func podLevel(requests, limits string) podChange {
	return func(p *corev1.Pod) {
		p.Spec.Resources = &corev1.ResourceRequirements{Requests: resources(requests), Limits: resources(limits)}
	}
}

func affinityOf(p *corev1.Pod) *corev1.Affinity {
	if p.Spec.Affinity == nil {
		p.Spec.Affinity = &corev1.Affinity{}
	}
	return p.Spec.Affinity
}

func apartBy(key string, namespaces ...string) podChange {
	return func(p *corev1.Pod) {
		affinityOf(p).PodAntiAffinity = &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{
			TopologyKey: key, Namespaces: namespaces,
			LabelSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"app": p.Labels["app"]}},
		}}}
	}
}

func requiring(terms ...corev1.NodeSelectorTerm) podChange {
	return func(p *corev1.Pod) {
		affinityOf(p).NodeAffinity = &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: terms}}
	}
}

func labelTerm(key string, operator corev1.NodeSelectorOperator, values ...string) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{MatchExpressions: []corev1.NodeSelectorRequirement{{Key: key, Operator: operator, Values: values}}}
}

func nameTerm(name string) corev1.NodeSelectorTerm {
	return corev1.NodeSelectorTerm{MatchFields: labelTerm("metadata.name", corev1.NodeSelectorOpIn, name).MatchExpressions}
}

func newResourceQuota(hard string, scopes ...corev1.ResourceQuotaScope) *corev1.ResourceQuota {
	return &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Namespace: shop, Name: "compute"},
		Spec:       corev1.ResourceQuotaSpec{Hard: resources(hard), Scopes: scopes},
	}
}

func newClassQuota(hard string, operator corev1.ScopeSelectorOperator, classes ...string) *corev1.ResourceQuota {
	q := newResourceQuota(hard)
	q.Spec.ScopeSelector = &corev1.ScopeSelector{MatchExpressions: []corev1.ScopedResourceSelectorRequirement{
		{ScopeName: corev1.ResourceQuotaScopePriorityClass, Operator: operator, Values: classes},
	}}
	return q
}

func newLimitRange(item corev1.LimitRangeItem) *corev1.LimitRange {
	if item.Type == "" {
		item.Type = corev1.LimitTypeContainer
	}
	return &corev1.LimitRange{
		ObjectMeta: metav1.ObjectMeta{Namespace: shop, Name: "sizes"},
		Spec:       corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{item}},
	}
}

func newClass(name string, value int32, globalDefault bool, policy corev1.PreemptionPolicy) *schedulingv1.PriorityClass {
	return &schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Value: value, GlobalDefault: globalDefault, PreemptionPolicy: &policy}
}

// newSandboxedRuntime adds 500m of CPU, selects zone a and tolerates the test's taint.
func newSandboxedRuntime() *nodev1.RuntimeClass {
	return &nodev1.RuntimeClass{
		ObjectMeta: metav1.ObjectMeta{Name: "sandboxed"}, Handler: "runsc",
		Overhead: &nodev1.Overhead{PodFixed: resources("cpu=500m")},
		Scheduling: &nodev1.Scheduling{
			NodeSelector: map[string]string{"zone": "a"},
			Tolerations:  []corev1.Toleration{{Key: "dedicated", Operator: corev1.TolerationOpExists}},
		},
	}
}
