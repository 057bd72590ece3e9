package sim

import (
	"encoding/base64"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
)

func kubeadmJoin(c *call) error {
	given, err := readConfig(c.stdin)
	if err == nil {
		err = c.preflight()
	}
	if err != nil {
		return err
	}
	config, err := c.stored()
	if err != nil {
		return err
	}
	config.node = given.node
	ca := c.anyPlane().read(caCertificate)
	id, _, _ := strings.Cut(overlay.Get[string](config.node, "discovery", "tlsBootstrapToken"), ".")
	_, invited := c.objects.get("secrets", "kube-system/bootstrap-token-"+id)
	if !invited || !strings.Contains(c.read(kubeadmconfig.DiscoveryPath), base64.StdEncoding.EncodeToString([]byte(ca))) {
		return exit(1, "the token or the CA is not the cluster's")
	}
	if config.node["controlPlane"] != nil {
		return joinPlane(c, config, ca)
	}
	c.write(caCertificate, ca)
	return joinKubelet(c, config)
}

func joinKubelet(c *call, config config) error {
	if err := c.spend(c.times.Join); err != nil {
		return err
	}
	if node := c.node(); node != nil && node.Status.Conditions[0].Status == corev1.ConditionTrue {
		return exit(1, "a Node with name %q and status Ready already exists in the cluster", c.name)
	}
	if err := c.kubeletStart(config); err != nil {
		return err
	}
	return c.awaitStart(c.units["kubelet"].up)
}

func joinPlane(c *call, config config, ca string) error {
	if c.read(caCertificate) != ca {
		return exit(1, "the cluster's CA is not in %s", pkiFolder)
	}
	if c.etcd.count((*member).votes) < len(c.etcd.members) {
		return exit(1, "error execution phase check-etcd: etcd cluster is not healthy")
	}
	if err := c.writePlane(config.cluster); err != nil {
		return err
	}
	if err := joinKubelet(c, config); err != nil {
		return err
	}
	if c.etcd.voters() < len(c.etcd.members) {
		return exit(1, "etcdserver: too many learner members in cluster")
	}
	added := c.addMember(true)
	c.writeEtcd(config.cluster, "--initial-cluster-state=existing")
	c.reconcile()
	if c.containers[etcdPod] == nil {
		return exit(1, "timeout waiting for etcd to start")
	}
	if c.awaitStart(c.containers[etcdPod].up) != nil || !added.runs() {
		return exit(1, "etcdserver: can only promote a learner member which is in sync with leader")
	}
	added.learner = false
	c.markPlane(config)
	return nil
}

func (c *call) awaitStart(up chan struct{}) error {
	if c.spend(0) == nil {
		_ = await(c.ctx, c.World, up) // ended says why
	}
	return c.ended()
}
