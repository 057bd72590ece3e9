package plugins

import (
	"cmp"
	"strconv"

	"installer/internal/kube/object"
	"installer/internal/overlay"
)

func localPathSteps(p *plugin) []step {
	settings := p.set.inv.Plugins.LocalPath
	return []step{customized(&settings.Builtin, func(m *manifest) {
		setPodSecurity(m.find("Namespace", "local-path-storage"), privileged) // its helper pods mount the host's folder
		m.override(m.find("Deployment", "local-path-provisioner"), settings.Workload)
		class := m.find("StorageClass", "local-path")
		class.Set(settings.StorageClass.Name, "metadata", "name")
		class.Annotate("storageclass.kubernetes.io/is-default-class", strconv.FormatBool(settings.StorageClass.IsDefault))
		config := m.find("ConfigMap", "local-path-config")
		m.editDocument(config, "config.json", func(document fields) {
			for _, node := range object.Items(document, "nodePathMap") {
				node["paths"] = []string{settings.VolumeDir}
			}
		})
		m.editDocument(config, "helperPod.yaml", func(pod fields) {
			eachContainer(pod, func(helper fields) {
				helper["image"] = m.image(cmp.Or(settings.HelperImage, overlay.Get[string](helper, "image")))
			})
		})
		restartWith(m.find("Deployment", "local-path-provisioner"), config)
	}, &settings)}
}
