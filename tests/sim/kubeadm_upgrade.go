package sim

import "installer/internal/catalog"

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
	config, err := c.stored()
	if err != nil {
		return err
	}
	if stored := config.cluster.Get("kubernetesVersion"); c.versionOf(c.argv[0]) != stored {
		_ = c.fault("kubeadm %s upgraded %s in a cluster at %s", c.versionOf(c.argv[0]), c.name, stored)
	}
	if err := c.spend(c.times.UpgradeNode); err != nil {
		return err
	}
	c.writeKubeletConfig(config)
	return nil
}
