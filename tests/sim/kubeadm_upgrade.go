package sim

import (
	"slices"
	"strings"

	"installer/internal/catalog"
)

func upgradeApply(c *call) error {
	config, err := c.stored()
	if err != nil {
		return err
	}
	target, _, err := catalog.ParseVersion(c.args[0])
	if err != nil || c.versionOf(c.argv[0]) != c.args[0] {
		return exit(1, "kubeadm %s cannot upgrade to %s", c.versionOf(c.argv[0]), c.args[0])
	}
	config.cluster = config.cluster.At(target)
	c.setConfigMap("kubeadm-config", "ClusterConfiguration", config.cluster.Text())
	if err := c.spend(c.times.UpgradeApply); err != nil {
		return err
	}
	return c.throughEndpoint(config.cluster, func() { c.installAddons(config) })
}

func upgradeNode(c *call) error {
	if strings.Contains(c.read("/etc/kubernetes/admin.conf"), "//127.0.0.1:") && !c.serves(apiServerPod) {
		return exit(1, "unable to fetch the kubeadm-config ConfigMap: connection refused")
	}
	config, err := c.stored()
	if err != nil {
		return err
	}
	own, _, err := catalog.ParseVersion(c.versionOf(c.argv[0]))
	if err != nil {
		return err
	}
	onlyKubelet := slices.ContainsFunc(c.args, func(arg string) bool {
		return strings.Contains(arg, "control-plane") && strings.Contains(arg, "preflight")
	})
	if ahead := own.Minor - release(config.cluster).Minor; own.String() != config.cluster.Get("kubernetesVersion") && (ahead != 1 || !onlyKubelet) {
		_ = c.fault("kubeadm %s upgraded %s in a cluster at %s", own, c.name, config.cluster.Get("kubernetesVersion"))
	}
	if catalog.Of(own.Minor).UpgradeNeedsInstanceConfig && !c.has(instanceConfig) {
		return exit(1, "could not apply kubelet instance configuration")
	}
	if err := c.spend(c.times.UpgradeNode); err != nil {
		return err
	}
	config.cluster = config.cluster.At(own)
	c.writeKubeletConfig(config)
	return nil
}
