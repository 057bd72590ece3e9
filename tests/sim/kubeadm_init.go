package sim

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"installer/internal/overlay"
)

// kubeadmInit runs its phases in three groups, and takes the first of each for all of it.
func kubeadmInit(c *call) error {
	config, err := readConfig(c.read(c.flag("--config")))
	if err != nil {
		return err
	}
	skipped := strings.Split(c.flag("--skip-phases"), ",")
	switch {
	case !slices.Contains(skipped, "preflight"):
		return c.preflight()
	case !slices.Contains(skipped, "certs"):
		return startFirstPlane(c, config)
	}
	return completeInit(c, config, skipped)
}

func startFirstPlane(c *call, config config) error {
	if !c.has(caCertificate) {
		if slices.ContainsFunc(c.hosts, func(h *host) bool { return h.has(caCertificate) }) {
			_ = c.fault("%s made a second CA", c.name)
		}
		if err := c.issueAuthorities(); err != nil {
			return err
		}
	}
	if err := c.spend(c.times.Init); err != nil {
		return err
	}
	c.writeEtcd(config.cluster)
	if err := c.writePlane(config.cluster); err != nil {
		return err
	}
	return c.kubeletStart(config)
}

func uploadConfig(c *call) error {
	config, err := readConfig(c.read(c.flag("--config")))
	if err != nil {
		return err
	}
	return c.throughEndpoint(config.cluster, func() { c.storeConfig(config) })
}

func (w *World) storeConfig(config config) {
	kubelet := overlay.Merge(config.cluster.KubeletDefaults(), nil, must(overlay.Parse(config.kubelet)))
	w.setConfigMap("kubeadm-config", "ClusterConfiguration", config.cluster.Text())
	w.setConfigMap("kubelet-config", "kubelet", overlay.Text(kubelet))
}

func completeInit(c *call, config config, skipped []string) error {
	err := c.throughEndpoint(config.cluster, func() {
		c.objects.put("namespaces", &corev1.Namespace{ObjectMeta: named("", "default")})
		if !slices.Contains(skipped, "upload-config") {
			c.storeConfig(config)
		}
		c.markPlane(config)
		for _, token := range overlay.Get[[]any](config.node, "bootstrapTokens") {
			c.addToken(overlay.Get[string](token.(overlay.Document), "description"))
		}
	})
	if err == nil {
		err = c.spend(c.times.Init)
	}
	if err != nil || slices.Contains(skipped, "addon") {
		return err
	}
	return c.throughEndpoint(config.cluster, func() { c.installAddons(config) })
}
