package cgroup

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/prometheus/procfs"
	"k8s.io/apimachinery/pkg/util/sets"
)

// kubeletControllers are those without which a kubelet cannot limit its pods.
var kubeletControllers = []string{"cpu", "memory", "pids"}

// Parent returns the cgroup under which this process should make those of nodes.
func Parent() (Cgroup, error) {
	self, err := procfs.Self()
	if err != nil {
		return Cgroup{}, err
	}
	own, err := self.Cgroups()
	if err != nil {
		return Cgroup{}, err
	}
	mounts, err := self.MountInfo()
	if err != nil {
		return Cgroup{}, err
	}
	return findParent(own, mounts, kubeletControllers)
}

// findParent picks v1 where that has the memory controller, for a hybrid machine's v2 hierarchy then lacks it.
func findParent(own []procfs.Cgroup, mounts []*procfs.MountInfo, needed []string) (Cgroup, error) {
	if slices.ContainsFunc(own, func(c procfs.Cgroup) bool { return slices.Contains(c.Controllers, "memory") }) {
		// Under v1 the parent is the caller's own cgroup, whose limits go on applying.
		parent := Cgroup{Version: 1}
		for _, c := range own {
			if _, dir, ok := locate(c, mounts); ok && c.HierarchyID != 0 {
				parent.Dirs = append(parent.Dirs, Dir{Path: dir, Controllers: c.Controllers})
			}
		}
		if len(parent.Dirs) == 0 {
			return Cgroup{}, errors.New("no cgroup v1 hierarchy is mounted")
		}
		return parent, nil
	}
	for _, c := range own {
		if top, dir, ok := locate(c, mounts); ok && c.HierarchyID == 0 {
			return nearestDelegating(top, dir, needed)
		}
	}
	return Cgroup{}, errors.New("no cgroup hierarchy is mounted")
}

// nearestDelegating climbs from dir to top. Under v2 the caller's own cgroup holds a process, so it cannot pass
// controllers on; and to enable them in a cgroup further up would change the machine's settings.
func nearestDelegating(top, dir string, needed []string) (Cgroup, error) {
	for ; ; dir = filepath.Dir(dir) {
		enabled, err := readFields(filepath.Join(dir, "cgroup.subtree_control"))
		if err != nil {
			return Cgroup{}, err
		}
		if sets.New(enabled...).HasAll(needed...) {
			return Cgroup{Version: 2, Dirs: []Dir{{Path: dir}}}, nil
		}
		if dir == top {
			return Cgroup{}, fmt.Errorf("real nodes need the controllers %s in %s/cgroup.subtree_control", strings.Join(needed, ", "), top)
		}
	}
}

// locate returns where a cgroup's hierarchy is mounted, and the cgroup's folder.
func locate(c procfs.Cgroup, mounts []*procfs.MountInfo) (top, dir string, ok bool) {
	for _, mount := range mounts {
		matches := mount.FSType == "cgroup2"
		if c.HierarchyID != 0 {
			option, _, _ := strings.Cut(c.Controllers[0], "=")
			value, has := mount.SuperOptions[option]
			matches = mount.FSType == "cgroup" && has && (value == "" || c.Controllers[0] == option+"="+value)
		}
		// In a container, the mount may show only a part of the hierarchy.
		if below, err := filepath.Rel(mount.Root, c.Path); matches && err == nil && filepath.IsLocal(below) {
			return mount.MountPoint, filepath.Join(mount.MountPoint, below), true
		}
	}
	return "", "", false
}
