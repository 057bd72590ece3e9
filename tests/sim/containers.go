package sim

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	manifestFolder = "/etc/kubernetes/manifests"
	etcdPod        = "etcd"
	apiServerPod   = "kube-apiserver"
	managerPod     = "kube-controller-manager"
)

var (
	imageLine  = regexp.MustCompile(`image: (\S+)`)
	signerFlag = regexp.MustCompile(`--cluster-signing-cert-file=(\S+)`)
	fileFlag   = regexp.MustCompile(`(?m)-file=(/\S+)$`)
)

func staticPods() []string {
	return []string{etcdPod, apiServerPod, managerPod, "kube-scheduler"}
}

func manifestPath(component string) string { return manifestFolder + "/" + component + ".yaml" }

// container is a static Pod that runs.
type container struct {
	id       int
	manifest string
	keys     map[string]string // as they were loaded, by path
	ready    bool
	up       chan struct{} // closes when its time to start is over
	life     context.Context
	end      context.CancelFunc
}

func containerCommands() map[string]command {
	return map[string]command{
		"ctr": reads(func(c *call) error {
			return c.printIf(c.units["containerd"] != nil, "io.containerd.grpc.v1 cri linux/amd64 ok")
		}),
		"crictl-images": reads(listImages),
		"crictl ps":     reads(listContainers),
		"crictl logs":   reads(succeed),
		"stale rules":   reads(succeed),
		"health":        reads(health),
		"manifests": reads(func(c *call) error {
			for _, component := range staticPods() {
				c.out.WriteString(c.read(c.args[0]+"/"+component+".yaml") + "\x00")
			}
			return nil
		}),
		"crictl pull": changes(pull),
		"crictl stop": changes(func(c *call) error { c.stopContainers(c.args); return nil }),
	}
}

func (c *call) printJSON(value any) error { return json.NewEncoder(&c.out).Encode(value) }

func listImages(c *call) error {
	return c.printJSON(map[string]any{"images": []any{map[string]any{"repoTags": slices.Sorted(maps.Keys(c.images))}}})
}

func pull(c *call) error {
	if !c.has("/usr/bin/crictl") || c.units["containerd"] == nil {
		return exit(1, "crictl or containerd is missing")
	}
	if err := c.spend(c.times.Pull); err != nil {
		return err
	}
	return include(c.images, c.operands())
}

func listContainers(c *call) error {
	var list []any
	for name, running := range c.containers {
		id := strconv.Itoa(running.id)
		list = append(list, map[string]any{
			"id": id, "createdAt": id, "state": "CONTAINER_RUNNING",
			"metadata": map[string]string{"name": name}, "labels": map[string]string{"io.kubernetes.pod.uid": id},
		})
	}
	return c.printJSON(map[string]any{"containers": list})
}

// health is given a URL for each static Pod but etcd.
func health(c *call) error {
	for _, component := range staticPods()[1:] {
		switch {
		case !c.serves(component):
			c.out.WriteString("000 ")
		case component == apiServerPod && !c.apiReady():
			c.out.WriteString("500 ")
		default:
			c.out.WriteString("200 ")
		}
	}
	c.out.WriteString("\n")
	return listContainers(c)
}

func (h *host) serves(component string) bool {
	return h.containers[component] != nil && h.containers[component].ready
}

// apiReady is what /readyz says. An API server uses the etcd member of its own host.
func (h *host) apiReady() bool { return h.serves(apiServerPod) && h.etcdHealthy() }

func (w *World) anyPlane() *host {
	for _, m := range w.etcd.members {
		if m.host.apiReady() {
			return m.host
		}
	}
	return nil
}

func (h *host) runStaticPods() {
	for _, component := range staticPods() {
		manifest := h.read(manifestPath(component))
		if c := h.containers[component]; c != nil && c.manifest != manifest {
			h.stopContainer(component)
		}
		if h.containers[component] == nil && manifest != "" && h.canRun(component, manifest) {
			h.startContainer(component, manifest)
		}
	}
}

// canRun reports whether the files that a component's flags name are there.
func (h *host) canRun(component, manifest string) bool {
	if image := imageLine.FindStringSubmatch(manifest)[1]; !h.images[image] {
		_ = h.fault("%s on %s had to wait for its image %s", component, h.name, image)
	}
	if h.brokenManifest != "" && strings.Contains(manifest, h.brokenManifest) {
		return false
	}
	if signer := signerFlag.FindStringSubmatch(manifest); signer != nil && strings.Count(h.read(signer[1]), "BEGIN") > 1 {
		return false // the controller-manager takes only one certificate to sign with
	}
	return !slices.ContainsFunc(fileFlag.FindAllStringSubmatch(manifest, -1), func(flag []string) bool { return !h.has(flag[1]) })
}

func (h *host) startContainer(component, manifest string) {
	c := &container{id: h.next(), manifest: manifest, keys: h.loadKeys(component), up: make(chan struct{})}
	c.life, c.end = context.WithCancel(h.boot)
	h.containers[component] = c
	h.after(h.times.StaticPod, func() {
		if close(c.up); c.life.Err() != nil {
			return
		}
		if c.ready = true; component == etcdPod {
			h.startEtcd(manifest)
		}
		h.runControllers()
		h.checkTrust()
		for _, other := range h.hosts { // their reports may have been waiting for an API server
			if other.kubeletServes() && other.has(kubeletConf) && h.apiReady() {
				other.reportNode()
			}
		}
	})
}

func (h *host) stopContainers(ids []string) {
	for component, c := range h.containers {
		if slices.Contains(ids, fmt.Sprint(c.id)) {
			h.stopContainer(component)
		}
	}
}

func (h *host) stopContainer(component string) {
	h.checkAvailability(func() {
		h.containers[component].end()
		delete(h.containers, component)
	})
}

// checkAvailability stops something on the host, and notes a fault if that harms the cluster's clients.
func (h *host) checkAvailability(stop func()) {
	quorum, ready := h.etcd.quorum(), h.apiReady()
	if stop(); h.outage {
		return
	}
	if quorum && !h.etcd.quorum() && h.etcd.voters() > 2 {
		_ = h.fault("etcd lost its quorum when its member on %s was stopped", h.name)
	}
	if ready && !h.apiReady() && h.anyPlane() != nil && h.inBalancers() && !strings.Contains(h.read(joiningRecord), "join") {
		_ = h.fault("the API server of %s was stopped while the balancers sent it clients", h.name)
	}
}
