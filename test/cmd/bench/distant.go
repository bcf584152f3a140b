package main

import (
	"context"
	"time"

	"shoal.dev/shoal/test/framework"
	"shoal.dev/shoal/test/framework/sandbox"
)

// distant has one member with many pods behind a slow link, which then stalls. The member counts as usable when a new
// workload has reached it.
func distant(ctx context.Context, size int) (figures, error) {
	const nodes, stall = 100, 6 * time.Second
	fleet, err := framework.Start(ctx, framework.Options{AllowNamespaces: namespace,
		Members: []sandbox.ClusterOptions{{Name: "a", Nodes: nodes, APIOnly: true}}})
	if err != nil {
		return nil, err
	}
	defer fleet.Stop()
	fleet.Controller.Kill()
	member := fleet.Member("a")
	if err := inParallel(size, func(i int) error { return createOtherPod(ctx, member, i, i%nodes) }); err != nil {
		return nil, err
	}
	seen, err := watchCounts(ctx, fleet.Members)
	if err != nil {
		return nil, err
	}
	member.Link.Shape(150*time.Millisecond, 20_000_000)

	before := member.Link.Received()
	synced, err := seen.timed(ctx, 1, func() error {
		if err := fleet.StartController(); err != nil {
			return err
		}
		return fleet.Host.Client.Create(ctx, framework.Deployment(namespace, "first", 1))
	})
	if err != nil {
		return nil, err
	}
	result := figures{"first_sync_s": synced.Seconds(), "first_sync_mb": float64(member.Link.Received()-before) / 1e6,
		"peak_mib": memoryMiB(fleet.Controller, "VmHWM")}
	framework.Pause(ctx, 20*time.Second)
	result["memory_mib"] = memoryMiB(fleet.Controller, "RssAnon")

	before = member.Link.Received()
	member.Link.Stall()
	framework.Pause(ctx, stall)
	resumed, err := seen.timed(ctx, 1, func() error {
		member.Link.Heal()
		return fleet.Host.Client.Create(ctx, framework.Deployment(namespace, "second", 1))
	})
	result["after_stall_s"], result["after_stall_kb"] = resumed.Seconds(), float64(member.Link.Received()-before)/1e3
	return result, err
}
