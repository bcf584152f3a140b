package main

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework"
)

const (
	scaleMembers  = 100
	groupSize     = 4
	scaleReplicas = 100
	scaleFailover = 10 * time.Second
)

// scale runs workloads of 100 replicas, each in 4 of 100 simulated members, from a real host.
func scale(ctx context.Context, size int) (figures, error) {
	fleet, err := framework.Start(ctx, framework.Options{})
	if err != nil {
		return nil, err
	}
	defer fleet.Stop()
	members, err := joinSimulated(ctx, fleet)
	if err != nil {
		return nil, err
	}
	pods := func(of []*simulated) (total int) {
		for _, m := range of {
			total += int(m.pods.Load())
		}
		return total
	}
	if err := inParallel(size, func(i int) error {
		w := framework.Deployment(namespace, fmt.Sprint("w", i), scaleReplicas)
		w.Spec.Placement.FailoverAfter = &metav1.Duration{Duration: scaleFailover}
		w.Spec.Placement.ClusterSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"group": fmt.Sprint(i % (scaleMembers / groupSize))}}
		return fleet.Host.Client.Create(ctx, w)
	}); err != nil {
		return nil, err
	}
	if err := until(ctx, "all pods exist", func() bool { return pods(members) == size*scaleReplicas }); err != nil {
		return nil, err
	}
	if err := untilIdle(ctx, fleet.Controller); err != nil {
		return nil, err
	}
	result := figures{"pods": float64(pods(members)), "peak_filling_mib": memoryMiB(fleet.Controller, "VmHWM")}

	// An edit made while no controller runs shows when the next has planned for the first time.
	fleet.Controller.Kill()
	more := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"replicas":%d}}`, scaleReplicas+groupSize))
	if err := fleet.Host.Client.Patch(ctx, framework.Deployment(namespace, "w0", 0), more); err != nil {
		return nil, err
	}
	began := time.Now()
	if err := fleet.StartController(); err != nil {
		return nil, err
	}
	if err := until(ctx, "the edit has arrived", func() bool { return pods(members) > size*scaleReplicas }); err != nil {
		return nil, err
	}
	result["start_to_first_plan_s"] = time.Since(began).Seconds()
	if err := untilIdle(ctx, fleet.Controller); err != nil {
		return nil, err
	}
	result["start_to_idle_s"] = time.Since(began).Seconds()

	// Long enough to hold one of the collections that Go forces every two minutes.
	const rest = 2 * time.Minute
	cpu := cpuSeconds(fleet.Controller)
	framework.Pause(ctx, rest)
	result["rest_percent_of_core"] = 100 * (cpuSeconds(fleet.Controller) - cpu) / rest.Seconds()
	result["rest_mib"] = memoryMiB(fleet.Controller, "RssAnon")

	group := pods(members[:groupSize])
	began = time.Now()
	members[0].silent.Store(true)
	err = until(ctx, "the lost member's replicas are replaced", func() bool { return pods(members[1:groupSize]) == group })
	result["loss_to_last_write_s"], result["of_which_threshold_s"] = time.Since(began).Seconds(), scaleFailover.Seconds()
	result["peak_mib"] = memoryMiB(fleet.Controller, "VmHWM")
	return result, err
}

func joinSimulated(ctx context.Context, fleet *framework.Framework) ([]*simulated, error) {
	members := make([]*simulated, scaleMembers)
	for i := range members {
		name := fmt.Sprintf("m%02d", i)
		members[i] = simulate(ctx, name)
		for _, object := range []client.Object{
			&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: v1.SystemNamespace, Name: name}, Data: map[string][]byte{"kubeconfig": members[i].kubeconfig()}},
			&v1.MemberCluster{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{"group": fmt.Sprint(i / groupSize)}},
				Spec: v1.MemberClusterSpec{KubeconfigSecretRef: v1.SecretKeyRef{Name: name}, AllowedNamespaces: []string{namespace}}},
		} {
			if err := fleet.Host.Client.Create(ctx, object); err != nil {
				return nil, err
			}
		}
	}
	return members, fleet.AwaitMembers(ctx)
}
