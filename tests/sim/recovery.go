package sim

import (
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// behind is the file in a data folder with a snapshot of what the member has. Without it the member is up to date.
const behind = "/member/log"

func recoveryCommands() map[string]command {
	return map[string]command{
		"etcd's members": reads(func(c *call) error {
			for _, m := range c.etcd.members {
				_ = c.print(`{"id":%s,"peerURLs":["https://%s:2380"],"name":%q}`+"\n", m.id, m.host.address, m.host.name)
			}
			return nil
		}),

		"stop etcd":         changes(parkEtcd),
		"start etcd":        changes(func(c *call) error { c.move(c.args[0], c.args[1]); return nil }),
		"save etcd's data":  changes(saveEtcdData),
		"salvage":           changes(salvage),
		"send the snapshot": changes(func(c *call) error { defer delete(c.files, c.args[0]); return fetch(c) }),
		"cp --": changes(func(c *call) error {
			if !c.has(c.args[0]) {
				return exit(1, "cp: cannot stat %s", c.args[0])
			}
			return c.put(c.args[1], c.read(c.args[0]), "600", "")
		}),
	}
}

// SwitchOff cuts the power of some hosts at once. Their members miss what is written from then on.
func (w *World) SwitchOff(names ...string) {
	defer w.lock()()
	for _, name := range names {
		h := w.named[name]
		if h.has(etcdData) && !h.has(etcdFolder+behind) {
			h.write(etcdFolder+behind, w.takeSnapshot())
		}
		h.powerOff()
		h.off = true
	}
}

// SwitchOn boots them again.
func (w *World) SwitchOn(names ...string) {
	defer w.lock()()
	for _, name := range names {
		w.named[name].off = false
		w.named[name].powerOn()
	}
}

// Store writes an empty ConfigMap, as a client would.
func (w *World) Store(name string) {
	defer w.lock()()
	if w.anyPlane() == nil {
		_ = w.fault("no API server took the ConfigMap %s", name)
	}
	for _, h := range w.hosts {
		h.catchUp()
	}
	w.objects.put("configmaps", &corev1.ConfigMap{ObjectMeta: named("default", name)})
}

func (h *host) catchUp() {
	if h.has(etcdFolder+behind) && h.etcdHealthy() {
		delete(h.files, etcdFolder+behind)
	}
}

// stale reports whether the host still has the data from before a recovery.
func (h *host) stale() bool {
	return slices.ContainsFunc(h.former, func(m *member) bool { return m.id == h.read(etcdData) })
}

// checkFence also counts a host that is off, which may come back at any time.
func (w *World) checkFence() {
	for _, m := range w.former {
		if m.host.stale() && m.host.inBalancers() {
			_ = w.fault("%s was a backend while it had the data from before the recovery", m.host.name)
		}
	}
}

func (h *host) move(from, to string) {
	if h.has(from) {
		h.files[to] = h.files[from]
		delete(h.files, from)
	}
}

func parkEtcd(c *call) error {
	if c.move(c.args[0], c.args[1]); c.containers[etcdPod] != nil {
		c.stopContainer(etcdPod)
	}
	return nil
}

func saveEtcdData(c *call) error {
	from, to := c.args[0], c.args[1]
	if c.exists(to+"/member") || !c.exists(from+"/member") {
		return nil
	}
	if c.containers[etcdPod] != nil {
		_ = c.fault("the data of %s was copied while its etcd ran", c.name)
	}
	if c.copyTree(from+"/member", to+"/member"); !c.has(to + behind) {
		c.write(to+behind, c.takeSnapshot())
	}
	return nil
}

// salvage follows salvage.sh, but prints no Lease.
func salvage(c *call) error {
	data, image, target, prefix := c.args[0], c.args[1], c.args[2], c.args[3]
	switch {
	case !c.has(data + "/member/id"):
		return exit(65, "%s has no log", data)
	case c.units["containerd"] == nil || !c.images[image]:
		return exit(1, "ctr: image %q: not found", image)
	}
	if err := c.spend(c.times.StaticPod); err != nil {
		return err
	}
	content := c.read(data + behind)
	if content == "" {
		content = c.takeSnapshot()
	}
	var kvs []map[string][]byte
	for name := range c.snapshots[content]["nodes"] {
		kvs = append(kvs, map[string][]byte{"key": []byte(prefix + "/minions/" + name)})
	}
	for _, key := range []string{"kube-system/kubeadm-config", "kube-system/kubelet-config"} {
		if stored, found := c.snapshots[content]["configmaps"][key].(*corev1.ConfigMap); found {
			value := corev1.ConfigMap{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, Data: stored.Data}
			kvs = append(kvs, map[string][]byte{"key": []byte(prefix + "/configmaps/" + key), "value": must(json.Marshal(value))})
		}
	}
	revision, _, _ := strings.Cut(content, " ")
	_ = c.put(target, content, "600", "")
	return c.printJSON(map[string]any{"header": map[string]int{"revision": must(strconv.Atoi(revision))}, "kvs": kvs})
}
