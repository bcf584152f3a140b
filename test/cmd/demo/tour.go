package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"shoal.dev/shoal/test/framework"
)

// hog takes 14 of east's 16 CPUs, with a priority that evicts whatever is in its way.
const hog = `
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: urgent}
value: 1000
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: batch}
spec:
  replicas: 2
  selector: {matchLabels: {app: batch}}
  template:
    metadata: {labels: {app: batch}}
    spec:
      priorityClassName: urgent
      containers:
      - {name: batch, image: example.com/batch:1, resources: {requests: {cpu: 7}}}
`

// tour stops at its first error: every later step then does nothing.
type tour struct {
	ctx   context.Context
	fleet *framework.Framework
	pods  *framework.PodWatch
	err   error
}

func (t *tour) give() error {
	if t.pods, t.err = framework.WatchPods(t.ctx, t.fleet.Members, "default"); t.err != nil {
		return t.err
	}
	east, west := t.fleet.Member("east"), t.fleet.Member("west")

	t.say("One workload on the host: 12 replicas at 3:2:1.")
	t.kubectl("apply", "-f", "config/samples/web.yaml")
	t.await(6, 4, 2)
	t.status()

	t.say("Scale it as any other.")
	t.kubectl("scale", "fleetdeployment", "web", "--replicas=18")
	t.await(9, 6, 3)

	t.say("Shorten two waits of 30s, for the sake of the tour.")
	t.kubectl("patch", "fleetdeployment", "web", "--type=merge", "-p", `{"spec":{"placement":{"unschedulableAfter":"5s","failoverAfter":"10s"}}}`)

	t.say("An urgent job fills east, and evicts replicas there. They move to where there is room.")
	t.do(func() error { _, err := east.KubectlWithInput(hog, "apply", "-f", "-"); return err })
	t.await(4, 9, 5)
	t.status()

	t.say("The job ends, and the replicas go back.")
	t.do(func() error { _, err := east.Kubectl("delete", "deployment", "batch"); return err })
	t.await(9, 6, 3)

	t.say("What if west died now?")
	t.shoal("plan", "--lose", "west")

	t.say("Cut west off. Its pods run on, but after 10s Shoal no longer counts on them.")
	t.do(func() error { west.Link.Cut(); return nil })
	t.await(13, 6, 5)
	t.status()

	t.say("Bring west back. Once it has been stable, the fleet returns to its weights, with the pods that west still has.")
	t.do(func() error { west.Link.Heal(); return nil })
	t.await(9, 6, 3)
	t.status()
	return t.err
}

func (t *tour) do(step func() error) {
	if t.err == nil {
		t.err = step()
	}
}

func (t *tour) say(text string) {
	t.do(func() error { _, err := fmt.Printf("\n## %s\n", text); return err })
}

func (t *tour) kubectl(args ...string) {
	t.do(func() error {
		echo("kubectl", args)
		out, err := t.fleet.Host.Kubectl(args...)
		fmt.Print(out)
		return err
	})
}

func (t *tour) shoal(args ...string) {
	t.do(func() error {
		echo("shoal", args)
		cmd := t.fleet.Command(t.ctx, args...)
		cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
		return cmd.Run()
	})
}

func echo(program string, args []string) {
	for _, arg := range args {
		if strings.Contains(arg, `"`) {
			arg = "'" + arg + "'"
		}
		program += " " + arg
	}
	fmt.Printf("\n$ %s\n", program)
}

func (t *tour) status() {
	t.do(func() error {
		_, err := t.fleet.Host.Kubectl("wait", "fleetdeployment/web", "--for=condition=Ready", "--timeout=1m")
		return err
	})
	t.shoal("status", "web")
}

// await prints the Ready pods of web, as read from the members themselves, until they are as wanted.
func (t *tour) await(east, west, north int) {
	t.do(func() error {
		began, shown, shownAt := time.Now(), "", time.Time{}
		err := wait.PollUntilContextTimeout(t.ctx, 50*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) {
			ready := map[string]int{}
			for _, pod := range t.pods.Pods() {
				if pod.Labels["app"] == "web" && pod.Ready() {
					ready[pod.Member]++
				}
			}
			done := ready["east"] == east && ready["west"] == west && ready["north"] == north
			line := fmt.Sprintf("east %2d, west %2d, north %2d", ready["east"], ready["west"], ready["north"])
			if done || line != shown && time.Since(shownAt) > 500*time.Millisecond {
				fmt.Printf("  %4.1fs  Ready pods: %s\n", time.Since(began).Seconds(), line)
				shown, shownAt = line, time.Now()
			}
			return done, nil
		})
		if err != nil {
			return fmt.Errorf("the members never ran %d/%d/%d: %w\n%s", east, west, north, err, t.fleet.Controller.Tail())
		}
		return nil
	})
}
