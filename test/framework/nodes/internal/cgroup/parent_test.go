package cgroup

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/procfs"
)

func TestParentUnderV1IsTheOwnCgroupInEachMountedHierarchy(t *testing.T) {
	own := []procfs.Cgroup{
		{HierarchyID: 5, Controllers: []string{"rdma"}, Path: "/"},
		{HierarchyID: 4, Controllers: []string{"memory"}, Path: "/docker/1/job"},
		{HierarchyID: 3, Controllers: []string{"cpu", "cpuacct"}, Path: "/user.slice"},
		{HierarchyID: 2, Controllers: []string{"name=systemd"}, Path: "/"},
		{HierarchyID: 0, Path: "/"},
	}
	mounts := []*procfs.MountInfo{
		{FSType: "cgroup2", Root: "/", MountPoint: "/cg/unified"},
		{FSType: "cgroup", Root: "/", MountPoint: "/cg/other", SuperOptions: map[string]string{"name": "other"}},
		{FSType: "cgroup", Root: "/", MountPoint: "/cg/systemd", SuperOptions: map[string]string{"name": "systemd"}},
		{FSType: "cgroup", Root: "/", MountPoint: "/cg/cpu,cpuacct", SuperOptions: map[string]string{"cpu": "", "cpuacct": ""}},
		{FSType: "cgroup", Root: "/docker/2", MountPoint: "/elsewhere", SuperOptions: map[string]string{"memory": ""}},
		{FSType: "cgroup", Root: "/docker/1", MountPoint: "/cg/memory", SuperOptions: map[string]string{"memory": ""}},
	}
	got, err := findParent(own, mounts, kubeletControllers)
	want := Cgroup{Version: 1, Dirs: []Dir{
		{Path: "/cg/memory/job", Controllers: []string{"memory"}},
		{Path: "/cg/cpu,cpuacct/user.slice", Controllers: []string{"cpu", "cpuacct"}},
		{Path: "/cg/systemd", Controllers: []string{"name=systemd"}},
	}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v; parent (-want +got):\n%s", err, diff)
	}
}

func TestParentUnderV2IsTheNearestCgroupThatDelegates(t *testing.T) {
	for _, c := range []struct{ top, slice, want, wantErr string }{
		{top: "cpu io memory pids", slice: "cpu memory pids", want: "user.slice"},
		{top: "cpu io memory pids", slice: "memory pids", want: "."},
		{top: "memory pids", slice: "memory pids", wantErr: "need the controllers cpu, memory, pids in"},
	} {
		top := t.TempDir()
		for dir, enabled := range map[string]string{".": c.top, "user.slice": c.slice, "user.slice/session": ""} {
			writeFile(t, filepath.Join(top, dir, "cgroup.subtree_control"), enabled)
		}
		got, err := findParent([]procfs.Cgroup{{Path: "/user.slice/session"}},
			[]*procfs.MountInfo{{FSType: "cgroup2", Root: "/", MountPoint: top}}, kubeletControllers)
		if c.wantErr != "" {
			if err == nil || !strings.Contains(err.Error(), c.wantErr) {
				t.Errorf("%+v: got error %v", c, err)
			}
		} else if diff := cmp.Diff(Cgroup{Version: 2, Dirs: []Dir{{Path: filepath.Join(top, c.want)}}}, got); err != nil || diff != "" {
			t.Errorf("%+v: error %v; parent (-want +got):\n%s", c, err, diff)
		}
	}
}

func TestDelegateEnablesEveryController(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, filepath.Join(dir, "cgroup.controllers"), "cpu memory pids\n")
	writeFile(t, filepath.Join(dir, "cgroup.subtree_control"), "")
	if err := (Cgroup{Version: 2, Dirs: []Dir{{Path: dir}}}).Delegate(); err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile(filepath.Join(dir, "cgroup.subtree_control")); string(got) != "+cpu +memory +pids" {
		t.Errorf("wrote %q, error %v", got, err)
	}
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}
