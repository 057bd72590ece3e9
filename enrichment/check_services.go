package enrichment

import (
	"net/url"
	"slices"
	"strings"
	"time"

	"installer/internal/doc"
)

func (c checker) checkRegistry() {
	registry := c.root.Get("registry")
	if len(registry.Keys()) == 0 || c.flawed[registry] || slices.Equal(registry.Keys(), []string{"credentials"}) {
		return
	}
	form, foreign := "endpoints", []string{"address", "docker_port", "ssl", "webserver"}
	if registry.Get("endpoints") == nil {
		form, foreign = "address", []string{"mirror_registry", "thirdparties"}
	}
	if registry.Get(form) == nil {
		c.refuse(registry, "needs either endpoints or address")
		return
	}
	for _, key := range foreign {
		c.refuseKey(registry.Get(key), "does not go with %s; give either endpoints, mirror_registry and thirdparties, or address, docker_port, ssl and webserver", form)
	}
	for _, endpoint := range registry.Get("endpoints").List() {
		if parsed, err := url.Parse(endpoint.Text); err != nil || parsed.User != nil {
			c.refuse(endpoint, "expected a plain URL; credentials go in containerdConfig, under %s.configs", registryTable)
		}
	}
}

func (c checker) checkContainerd() {
	config, registries := c.service("cri", "containerdConfig"), c.service("cri", "containerdRegistriesConfig")
	files := []*doc.Node{config}
	for _, hosts := range registries.Fields() {
		files = append(files, hosts)
	}
	for _, file := range files {
		for key, value := range file.Fields() {
			if tomlName(key) == nil && value.Typed() {
				c.refuseKey(value, `not a TOML name; a part that holds dots or colons needs double quotes, as in host."https://example.com"`)
			}
		}
		names := c.unique("setting")
		for _, s := range tomlSettings(file) {
			if s.value.Is(doc.Null) {
				c.refuse(s.value, "has no value; give it one, write {} for an empty table, or remove it")
			} else if first := names.seen[strings.Join(s.name, "\n")]; first != nil && s.name != nil {
				c.refuseKey(s.value, "this setting is already given on line %d", first.At.Line)
			}
			names.seen[strings.Join(s.name, "\n")] = s.value
		}
	}
	if old := inlineRegistries(config); old != nil && (len(registries.Keys()) > 0 || findSetting(config, registryTable+".config_path") != nil) {
		c.refuseKey(old, "containerd refuses registry mirrors and TLS settings here together with config_path; move them to containerdRegistriesConfig")
	}
	const socket = "/run/containerd/containerd.sock"
	if address := findSetting(config, "grpc.address"); address.Typed() && address.Text != socket {
		c.refuse(address, "the kubelet, kubeadm and crictl are given %s, so containerd cannot listen elsewhere; remove this setting", socket)
	}
	driver, systemd := c.service("kubeadm_kubelet", "cgroupDriver"), findSetting(config, runcTable+".options.SystemdCgroup")
	if systemd.Typed() && driver != nil && !c.refused[driver] && c.flag(systemd) != (driver.Text == "systemd") {
		c.refuse(systemd, "disagrees with the kubelet's cgroupDriver %s; remove it, and it follows the kubelet", driver)
	}
}

// checkValues holds the checks of single values that a pattern cannot express.
func (c checker) checkValues() {
	if drain := c.root.Get("rollout", "drain_timeout"); c.cluster.Rollout.DrainTimeout <= 0 {
		c.refuse(drain, "must be longer than zero")
	}
	for key, timeout := range c.service("loadbalancer", "haproxy", "defaults").Fields() {
		if length, err := time.ParseDuration(timeout.Text + "ms"); strings.HasPrefix(key, "timeout_") && err == nil && length < time.Second && length > 0 && strings.Trim(timeout.Text, "0123456789") == "" {
			c.warn(timeout, "haproxy reads a number with no unit as milliseconds; for seconds, write %ss", timeout.Text)
		}
	}
	for _, service := range []string{"haproxy", "keepalived"} {
		if own := c.service("loadbalancer", service); own.Get("config").String() != "" {
			c.warn(own.Get("config_file"), "is not used, because config is set")
		}
	}
	for destination, file := range c.service("thirdparties").Fields() {
		if slices.ContainsFunc(strings.Split(destination, "/"), func(part string) bool { return part == "." || part == ".." }) {
			c.refuseKey(file, "write the path without . and ..")
		}
	}
	for _, target := range components() {
		volumes := c.unique("volume")
		for _, volume := range c.service("kubeadm", target.key, "extraVolumes").List() {
			volumes.add(volume.Get("name").String(), volume.Get("name"))
		}
	}
}
