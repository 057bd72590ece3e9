package sim

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"strconv"
	"strings"

	"installer/internal/layout"
)

const (
	stagingFolder = layout.State + "/restore"
	// etcdSeed holds the snapshot that a restored member has yet to start from.
	etcdSeed = etcdFolder + "/member/seed"
	pageSize = 4096
)

func restoreCommands() map[string]command {
	return map[string]command{
		"snapshot": reads(snapshot),

		"read in folders": reads(readInFolders),
		"fetch":           reads(fetch),

		"clear":             changes(func(c *call) error { return c.remove(c.args[0]) }),
		"set aside":         changes(setAside),
		"place etcd's data": changes(placeEtcdData),

		"restore " + stagingFolder: changes(unpackSnapshot),
	}
}

func readInFolders(c *call) error {
	for _, name := range c.under(c.args[0]) {
		for _, pattern := range c.args[1:] {
			if matches, _ := path.Match(c.args[0]+"/*/"+pattern, name); matches {
				_ = c.print("%s\x00%s\x00", c.read(name), name)
			}
		}
	}
	return nil
}

func fetch(c *call) error {
	if !c.has(c.args[0]) {
		return exit(1, "cat: %s: No such file or directory", c.args[0])
	}
	return c.print("%s", c.read(c.args[0]))
}

func cloneObjects(stored map[string]map[string]object) map[string]map[string]object {
	clone := map[string]map[string]object{}
	for resource, objects := range stored {
		clone[resource] = maps.Clone(objects)
	}
	return clone
}

// snapshot has the form of one. It holds only the revision and a number, under which the World keeps the objects.
func snapshot(c *call) error {
	if !c.etcdHealthy() {
		return exit(1, "no etcd container is running")
	}
	return c.print("%s", c.takeSnapshot())
}

func (w *World) takeSnapshot() string {
	page := make([]byte, pageSize)
	copy(page, fmt.Sprintln(w.objects.revision, w.next()))
	sum := sha256.Sum256(page)
	content := string(page) + string(sum[:])
	w.snapshots[content] = cloneObjects(w.objects.stored)
	return content
}

// unpackSnapshot is etcdutl, run from etcd's image.
func unpackSnapshot(c *call) error {
	image, source, member := c.args[0], stagingFolder+"/snapshot.db", c.flag("--data-dir")+"/member"
	content := c.read(source)
	defer delete(c.files, source)
	switch {
	case c.units["containerd"] == nil || !c.images[image]:
		return exit(1, "ctr: image %q: not found", image)
	case c.snapshots[content] == nil:
		return exit(1, "%s is no snapshot of this world's etcd", source)
	case c.exists(member):
		return exit(1, "data-dir %q not empty", path.Dir(member))
	}
	if err := c.spend(0); err != nil {
		return err
	}
	c.write(member+"/id", strconv.Itoa(c.next()))
	c.write(member+"/seed", content)
	return nil
}

func placeEtcdData(c *call) error {
	from, to := c.args[0]+"/data/member", c.args[1]+"/member"
	if !c.exists(from) || c.exists(to) {
		return exit(1, "mv: cannot move %s to %s", from, to)
	}
	c.copyTree(from, to)
	return c.remove(c.args[0])
}

func (h *host) copyTree(from, to string) {
	for _, name := range append(h.under(from), from) {
		if h.has(name) {
			h.files[to+strings.TrimPrefix(name, from)] = h.files[name]
		}
	}
}

// setAside follows set_aside.sh.
func setAside(c *call) error {
	aside, folders, saved := c.args[0], c.args[1:3], c.args[3:]
	if c.units["containerd"] == nil {
		return exit(1, "crictl cannot connect to containerd")
	}
	c.stopNode()
	if c.has(kubeletConf) || c.has(caCertificate) {
		c.copyTree(kubernetesFolder, aside+kubernetesFolder)
	}
	for _, name := range saved {
		c.copyTree(name, aside+name)
	}
	c.removeManifests(staticPods()[1:]...)
	if folders[0]+folders[1] != "" {
		c.removeManifests(etcdPod)
	}
	if err := c.spend(0); err != nil {
		return err
	}
	for _, folder := range folders {
		if folder != "" {
			c.copyTree(folder, aside+folder)
			c.empty(folder)
		}
	}
	return c.printIf(c.exists(aside), "saved")
}

// startRestoredEtcd makes the host's member the only one, and the snapshot's objects all that the cluster stores.
func (h *host) startRestoredEtcd() {
	if w := h.World; !h.has(joiningRecord) { // a recovery
		w.former = append(w.former, h.etcd.members...)
		w.checkFence()
	} else if old := h.etcd.find((*member).runs); old != nil {
		_ = h.fault("the old etcd member on %s still ran when the restored one started", old.host.name)
	}
	h.etcd = etcd{members: []*member{{id: h.read(etcdData), host: h}}}
	h.objects.stored = cloneObjects(h.snapshots[h.read(etcdSeed)])
	delete(h.files, etcdSeed)
}
