package sim

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"installer/internal/catalog"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
)

const joiningRecord = "/var/lib/installer/joining"

// UnknownField is the one field of a ClusterConfiguration that the simulated kubeadm does not know.
const UnknownField = "noSuchField"

var kindLine = regexp.MustCompile(`(?m)^kind: (\w+)$`)

func kubeadmCommands() map[string]command {
	return map[string]command{
		"render":          reads(render),
		"kubeadm version": reads(func(c *call) error { return c.print("%s\n", c.versionOf(c.argv[0])) }),
		"decode": reads(withConfig(func(c *call, config config) error {
			_, unknown := config.cluster.Document[UnknownField]
			return c.printIf(unknown, `error unmarshaling configuration: strict decoding error: unknown field "`+UnknownField+`"`)
		})),
		"kubeadm config images list": reads(withConfig(func(c *call, config config) error {
			return c.print("%s\n", strings.Join(slices.Sorted(maps.Values(images(config.cluster))), "\n"))
		})),
		"kubeadm init":               changes(kubeadmInit),
		"kubeadm join":               changes(kubeadmJoin),
		"kubeadm upgrade apply":      changes(upgradeApply),
		"kubeadm upgrade node":       changes(upgradeNode),
		"kubeadm upgrade node phase": reads(succeed),
		"kubeadm init phase addon": changes(withConfig(func(c *call, config config) error {
			return c.throughEndpoint(config.cluster, func() { c.installAddons(config) })
		})),
		"resume init": changes(func(c *call) error {
			c.removeKubeconfigs()
			return c.remove(pkiFolder+"/apiserver.crt", pkiFolder+"/apiserver.key")
		}),
		"kubeadm init phase upload-config": changes(uploadConfig),
	}
}

// config is one of kubeadm's files.
type config struct {
	cluster        kubeadmconfig.Cluster
	node           overlay.Document // the InitConfiguration or JoinConfiguration
	kubelet, proxy string
}

func readConfig(text string) (config config, err error) {
	for document := range strings.SplitSeq(text, "\n---\n") {
		switch kind := kindLine.FindStringSubmatch(document); {
		case kind == nil:
			return config, exit(1, "the configuration is missing or has no kind")
		case kind[1] == "ClusterConfiguration":
			config.cluster, err = kubeadmconfig.ParseCluster(document)
		case kind[1] == "KubeletConfiguration":
			config.kubelet = document
		case kind[1] == "KubeProxyConfiguration":
			config.proxy = document
		default:
			config.node, err = overlay.Parse(document)
		}
		if err != nil {
			return config, err
		}
	}
	return config, nil
}

func withConfig(run func(*call, config) error) func(*call) error {
	return func(c *call) error {
		config, err := readConfig(c.stdin)
		if err != nil {
			return err
		}
		return run(c, config)
	}
}

func (h *host) throughEndpoint(cluster kubeadmconfig.Cluster, do func()) error {
	if !h.reachesAPI(cluster.Endpoint()) {
		return exit(1, "the API at %s does not answer", cluster.Endpoint())
	}
	do()
	return nil
}

// stored returns the configuration that the cluster holds.
func (h *host) stored() (config config, err error) {
	if config, err = readConfig(h.configMap("kubeadm-config", "ClusterConfiguration")); err == nil {
		config.kubelet, config.proxy = h.configMap("kubelet-config", "kubelet"), h.configMap("kube-proxy", "config.conf")
		err = h.throughEndpoint(config.cluster, func() {})
	}
	return config, err
}

// preflight fails as kubeadm's does on a host that is not ready, or holds part of a cluster.
func (h *host) preflight() error {
	for _, name := range []string{kubeletConf, manifestPath(apiServerPod), manifestPath(etcdPod), etcdData} {
		if h.has(name) {
			return exit(1, "[ERROR FileAvailable]: %s already exists", name)
		}
	}
	if !h.has("/usr/bin/kubeadm") || !h.has("/usr/bin/kubelet") || h.units["containerd"] == nil || h.sysctls["/proc/sys/net/ipv4/ip_forward"] != "1" {
		return exit(1, "[ERROR]: kubeadm, the kubelet, containerd or forwarding is missing")
	}
	return nil
}

// writePlane writes what a control plane has beyond its CAs and etcd. Like kubeadm, it keeps the certificates that exist.
func (h *host) writePlane(cluster kubeadmconfig.Cluster) error {
	for _, component := range kubeadmconfig.Components()[1:] {
		h.write(manifestPath(component.Name), manifest(cluster, component, h.patches(), h.ownFlags(component)...))
	}
	for _, l := range leaves() {
		if !h.has(l.path) {
			if err := h.issueLeaf(l, cluster); err != nil {
				return err
			}
		}
	}
	return nil
}

func (h *host) removeKubeconfigs() {
	for _, name := range []string{"admin", "super-admin", "controller-manager", "scheduler", "kubelet"} {
		delete(h.files, kubernetesFolder+"/"+name+".conf")
	}
}

func (h *host) writeEtcd(cluster kubeadmconfig.Cluster, flags ...string) {
	h.write(manifestPath(etcdPod), manifest(cluster, kubeadmconfig.Components()[0], h.patches(), flags...))
}

func (h *host) writeKubeletConfig(config config) {
	patch := must(overlay.Parse(h.patches()["kubeletconfiguration-installer+merge.yaml"]))
	shared := overlay.Merge(config.cluster.KubeletDefaults(), nil, must(overlay.Parse(config.kubelet)))
	h.write(kubeletConfig, overlay.Text(overlay.Merge(shared, nil, patch)))
	server := config.cluster.Endpoint()
	if h.has(adminConf) && catalog.KubeletIsLocal(release(config.cluster).Minor, config.cluster.Gates()) {
		server = h.address.String() + ":6443"
	}
	_ = h.put(kubeletConf, fmt.Sprintf("clusters:\n- cluster:\n    certificate-authority-data: %s\n    server: https://%s\n",
		inBase64(h.read(caCertificate)), server), "600", "")
}

func (h *host) kubeletStart(config config) error {
	if err := h.certifyKubelet(0); err != nil {
		return err
	}
	h.writeKubeletConfig(config)
	h.write(kubeletFlags, fmt.Sprintf("KUBELET_KUBEADM_ARGS=\"--node-ip=%s\"\n", h.address))
	h.start("kubelet")
	return nil
}
