package plugins

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/catalog"
	"installer/internal/helm"
	"installer/internal/inventory"
	"installer/internal/overlay"
)

const privileged = "privileged"

// builtin returns a built-in plugin's own steps.
func (p *plugin) builtin() []step {
	all := p.set.inv.Plugins
	switch p.Name {
	case "calico":
		return p.calico(all.Calico.APIServer)
	case "cilium":
		return []step{p.chart(all.Cilium.BuiltinRelease, privileged, ciliumValues(p.set.inv), all.Cilium.Values)}
	case "flannel":
		return []step{p.flannel(all.Flannel)}
	case "local-path-provisioner":
		return []step{localPath(all.LocalPath)}
	case "metallb":
		return p.metalLB(all.MetalLB)
	case "metrics-server":
		return []step{p.chart(all.MetricsServer.BuiltinRelease, "", metricsValues(p.set.inv), all.MetricsServer.Values)}
	case "nginx-ingress-controller":
		return []step{p.nginx(all.Nginx)}
	case "envoy-gateway":
		return p.envoy(all.Envoy)
	case "kubernetes-dashboard":
		return []step{dashboard(all.Dashboard)}
	case "openstack-cinder-csi":
		return []step{p.chart(all.Cinder.BuiltinRelease, privileged, all.Cinder.Values)}
	case "csi-snapshot-controller":
		snapshots := all.SnapshotController
		return []step{p.chart(snapshots.BuiltinRelease, "baseline", snapshots.Values), &manifestStep{Manifest: inventory.Manifest{Content: snapshots.AdditionalResources}}}
	}
	return nil
}

// tailored is a step that fits a manifest to settings. It clears the common keys, which the step and the plugin account for.
func tailored(common *inventory.Builtin, tailor func(*manifest), settings ...any) *manifestStep {
	step := &manifestStep{Manifest: inventory.Manifest{Origin: common.Origin}, settings: settings, tailor: tailor}
	*common = inventory.Builtin{}
	return step
}

// chart is a step that installs a built-in plugin's chart. Later values override earlier ones.
func (p *plugin) chart(release inventory.BuiltinRelease, podSecurity string, values ...fields) step {
	chart := inventory.Chart{Path: release.Source, SHA256: release.SHA256, Release: release.ReleaseName, Namespace: release.Namespace, Values: helm.MergeValues(values...)}
	if release.Namespace != metav1.NamespaceSystem {
		chart.PodSecurity = podSecurity
	}
	entry, _ := catalog.BuiltinPlugin(p.Name)
	switch name := path.Base(public(release.Source)); {
	case strings.HasPrefix(release.Source, "oci://") && !strings.ContainsAny(name, ":@"):
		chart.Version = release.Version
	case strings.HasPrefix(release.Source, "http") && !slices.Contains([]string{".tgz", ".gz", ".zip"}, path.Ext(name)):
		chart.Repository, chart.Path, chart.Version = release.Source, entry.Chart, release.Version
	}
	return &chartStep{Chart: chart}
}

// manifest is objects on their way to the inventory's settings. It gathers errors, so that a tailor need not check each edit.
type manifest struct {
	*plugin
	objects []object
	err     error
}

func (m *manifest) fail(format string, args ...any) {
	m.err = errors.Join(m.err, fmt.Errorf(format, args...))
}

func (m *manifest) read(path string) string {
	content, err := os.ReadFile(path)
	m.err = errors.Join(m.err, err)
	return string(content)
}

func (m *manifest) index(kind, name string) int {
	return slices.IndexFunc(m.objects, func(o object) bool { return o.kind() == kind && o.name() == name })
}

// find returns a stand-in for an object that the manifest lacks.
func (m *manifest) find(kind, name string) object {
	if i := m.index(kind, name); i >= 0 {
		return m.objects[i]
	}
	m.fail("the source has no %s %s, so it is not the manifest of %s", kind, name, m.Name)
	return object{}
}

// add takes the place of an object with the same kind and name.
func (m *manifest) add(o object) {
	m.drop(o.kind(), o.name())
	m.objects = append(m.objects, o)
}

func (m *manifest) drop(kind, name string) {
	if i := m.index(kind, name); i >= 0 {
		m.objects = slices.Delete(m.objects, i, i+1)
	}
}

// shape applies the user's settings to a workload, and returns its first container.
func (m *manifest) shape(workload object, settings inventory.Workload) fields {
	pod := workload.pod()
	all := items(pod, "containers")
	if len(all) == 0 {
		m.err = cmp.Or(m.err, fmt.Errorf("the source's %s has no container", workload.name()))
		return fields{}
	}
	main := all[0]
	if settings.Image != "" {
		replaceImage(pod, overlay.Get[string](main, "image"), settings.Image)
	}
	if settings.Resources != nil {
		main["resources"] = settings.Resources
	}
	for label, value := range settings.NodeSelector {
		overlay.Set(pod, value, "nodeSelector", label)
	}
	extend(pod, "tolerations", settings.Tolerations...)
	return main
}

// replaceImage also reaches the init containers that share an image.
func replaceImage(pod fields, old, image string) {
	for _, container := range containers(pod) {
		if container["image"] == old {
			container["image"] = image
		}
	}
}

// editDocument changes JSON or YAML that a ConfigMap holds as text, and writes it back as JSON.
func (m *manifest) editDocument(configMap object, key string, edit func(fields)) {
	document, err := overlay.Parse(configMap.text("data", key))
	if err != nil {
		m.fail("%s in the source's ConfigMap %s: %w", key, configMap.name(), err)
		return
	}
	edit(document)
	text, _ := json.MarshalIndent(document, "", "  ") // it holds only what YAML gave us
	configMap.set(string(text), "data", key)
}

// setEnv sets variables in the order of their names. A map is a valueFrom.
func setEnv(container, variables fields) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		key := "value"
		if _, isMap := variables[name].(fields); isMap {
			key = "valueFrom"
		}
		put(container, "env", fields{"name": name, key: variables[name]})
	}
}

// setFlags adds flags to a container, in place of those with the same name.
func setFlags(container fields, flags ...string) {
	for _, flag := range flags {
		dropFlag(container, flag)
		extend(container, "args", flag)
	}
}

func dropFlag(container fields, flag string) {
	name, _, _ := strings.Cut(flag, "=")
	container["args"] = slices.DeleteFunc(overlay.Get[[]any](container, "args"), func(arg any) bool {
		return strings.HasPrefix(fmt.Sprint(arg)+"=", name+"=")
	})
}

func tlsSecret(namespace, name string, pair inventory.KeyPair) object {
	return newObject("v1", "Secret", namespace, name, fields{"type": "kubernetes.io/tls", "data": fields{"tls.crt": toBase64(pair.Cert), "tls.key": toBase64(pair.Key)}})
}

func toBase64(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

// subnets holds the pod subnet of each IP family that the cluster has.
type subnets struct{ IPv4, IPv6 string }

func podSubnets(inv *inventory.Cluster) (pods subnets) {
	for _, subnet := range inv.PodSubnets() {
		if subnet.Addr().Is4() {
			pods.IPv4 = subnet.String()
		} else {
			pods.IPv6 = subnet.String()
		}
	}
	return pods
}
