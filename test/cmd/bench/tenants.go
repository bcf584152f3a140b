package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	admission "k8s.io/api/admission/v1"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "shoal.dev/shoal/pkg/apis/v1"
	"shoal.dev/shoal/test/framework"
)

const (
	noisyNamespace = "noisy"
	noisyWorkloads = 64
	noisyEditors   = 2
)

// heaviest has 33 overrides for each member, which together cost over 95% of the budget there.
func heaviest(i int) *v1.FleetDeployment {
	w := framework.Deployment(noisyNamespace, fmt.Sprint("heavy-", i), 3)
	for range 5400 {
		w.Spec.Template.Spec.Containers[0].Args = append(w.Spec.Template.Spec.Containers[0].Args, "x")
	}
	for n := range 99 {
		w.Spec.Overrides = append(w.Spec.Overrides, v1.Override{Clusters: []string{string(rune('a' + n%3))}, Patch: []v1.PatchOperation{
			{Op: "add", Path: "/metadata/annotations/override", Value: &apiextensionsv1.JSON{Raw: fmt.Appendf(nil, `"%d"`, n)}}}})
	}
	return w
}

// tenant times scales in one namespace, while another does its worst: it has the heaviest overrides, edits them without
// a pause, and has a webhook in c that never answers.
func tenant(ctx context.Context, size int) (figures, error) {
	fleet, err := threeMembers(ctx, 40, false)
	if err != nil {
		return nil, err
	}
	defer fleet.Stop()
	seen, err := watchCounts(ctx, fleet.Members)
	if err != nil {
		return nil, err
	}
	quiet := writer{fleet: fleet}
	if _, err := seen.timed(ctx, 3, func() error { return quiet.create(ctx, 0) }); err != nil {
		return nil, err
	}

	noise, stopNoise := context.WithCancel(ctx)
	var hung, edits atomic.Int64
	webhook, stopWebhook := framework.ServeWebhook(noisyNamespace, appsv1.GroupName, "deployments", func(*admission.AdmissionRequest) []byte {
		hung.Add(1)
		<-noise.Done()
		return nil
	}, admissionv1.Create, admissionv1.Update)
	defer stopWebhook()
	defer stopNoise()
	err = errors.Join(fleet.Member("c").Client.Create(ctx, webhook),
		client.IgnoreAlreadyExists(fleet.Host.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: noisyNamespace}})),
		inParallel(noisyWorkloads, func(i int) error { return fleet.Host.Client.Create(ctx, heaviest(i)) }))
	if err != nil {
		return nil, err
	}
	var editors errgroup.Group
	for range noisyEditors {
		editors.Go(func() error { return editWithoutPause(noise, fleet, &edits) })
	}

	var delays []float64
	for turn := range size {
		took, err := seen.timed(ctx, 3, func() error { return quiet.scale(ctx, 0, turn+2) })
		if err != nil {
			return nil, err
		}
		delays = append(delays, took.Seconds()*1000)
		framework.Pause(ctx, 100*time.Millisecond)
	}
	stopNoise()
	slices.Sort(delays)
	return figures{"median_ms": median(delays), "p99_ms": delays[(len(delays)*99-1)/100], "max_ms": delays[len(delays)-1],
		"noisy_edits": float64(edits.Load()), "hung_writes": float64(hung.Load())}, errors.Join(editors.Wait(), checkOverridesAreLegal(ctx, fleet))
}

// editWithoutPause makes each edit one that has all overrides applied again.
func editWithoutPause(ctx context.Context, fleet *framework.Framework, edits *atomic.Int64) error {
	for ctx.Err() == nil {
		n := edits.Add(1)
		err := fleet.Host.Client.Patch(ctx, framework.Deployment(noisyNamespace, fmt.Sprint("heavy-", n%noisyWorkloads), 0),
			client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec":{"minReadySeconds":%d}}`, n%97)))
		if err != nil && ctx.Err() == nil {
			return err
		}
	}
	return nil
}

// checkOverridesAreLegal fails if Shoal refused the overrides, which would have cost it less.
func checkOverridesAreLegal(ctx context.Context, fleet *framework.Framework) error {
	w := heaviest(0)
	err := until(ctx, "a noisy workload has a status", func() bool {
		return fleet.Host.Client.Get(ctx, client.ObjectKeyFromObject(w), w) == nil && len(w.Status.Conditions) > 0
	})
	if stalled := meta.FindStatusCondition(w.Status.Conditions, v1.ConditionStalled); err == nil && stalled.Reason == v1.StalledInvalidOverride {
		return errors.New(stalled.Message)
	}
	return err
}

// churn deletes each workload 0 to 50 ms after its creation, and fails if any member is left with a copy.
func churn(ctx context.Context, size int) (figures, error) {
	fleet, err := threeMembers(ctx, 4, false)
	if err != nil {
		return nil, err
	}
	defer fleet.Stop()
	random := rand.New(rand.NewPCG(1, 1))
	for i := range size {
		w := framework.Deployment(namespace, fmt.Sprint("w", i), 3)
		if err := fleet.Host.Client.Create(ctx, w); err != nil {
			return nil, err
		}
		framework.Pause(ctx, time.Duration(random.Int64N(int64(50*time.Millisecond))))
		if err := fleet.Host.Client.Delete(ctx, w); err != nil {
			return nil, err
		}
	}
	if err := untilIdle(ctx, fleet.Controller); err != nil {
		return nil, err
	}

	result := figures{}
	for _, member := range fleet.Members {
		left := &appsv1.DeploymentList{}
		writes, err := member.Writes()
		if err := errors.Join(err, member.Client.List(ctx, left)); err != nil {
			return nil, err
		}
		if len(left.Items) > 0 {
			return nil, fmt.Errorf("%s is left with %d copies, such as %s", member.Name, len(left.Items), left.Items[0].Name)
		}
		for _, write := range writes {
			if write.Resource == "deployments" && write.Code == http.StatusCreated {
				result["copies_created"]++
			}
		}
	}
	result["copies_removed_as_strays"] = float64(strings.Count(fleet.Controller.Log(), "Removed the copy of a deleted workload"))
	return result, nil
}
