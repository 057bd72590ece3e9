package plugins

import (
	"cmp"
	"strconv"

	"installer/internal/inventory"
	"installer/internal/overlay"
)

func localPath(settings inventory.LocalPath) step {
	return tailored(&settings.Builtin, func(m *manifest) {
		secure(m.find("Namespace", "local-path-storage"), privileged) // its helper pods mount the host's folder
		m.shape(m.find("Deployment", "local-path-provisioner"), settings.Workload)
		class := m.find("StorageClass", "local-path")
		class.set(settings.StorageClass.Name, "metadata", "name")
		class.set(strconv.FormatBool(settings.StorageClass.IsDefault), "metadata", "annotations", "storageclass.kubernetes.io/is-default-class")
		config := m.find("ConfigMap", "local-path-config")
		m.editDocument(config, "config.json", func(document fields) {
			for _, node := range items(document, "nodePathMap") {
				node["paths"] = []string{settings.VolumeDir}
			}
		})
		m.editDocument(config, "helperPod.yaml", func(pod fields) {
			eachContainer(pod, func(helper fields) {
				helper["image"] = m.image(cmp.Or(settings.HelperImage, overlay.Get[string](helper, "image")))
			})
		})
		restartWith(m.find("Deployment", "local-path-provisioner"), config)
	}, &settings)
}

func dashboard(settings inventory.Dashboard) step {
	const name = "kubernetes-dashboard"
	return tailored(&settings.Builtin, func(m *manifest) {
		secure(m.find("Namespace", name), "baseline")
		m.shape(m.find("Deployment", name), settings.Dashboard)
		m.shape(m.find("Deployment", "dashboard-metrics-scraper"), settings.Scraper)
		delete(m.find("Secret", name+"-csrf"), "data") // the dashboard fills it in, which is no drift
		m.add(newObject("networking.k8s.io/v1", "Ingress", "", object(settings.Ingress).name(), settings.Ingress))
	}, &settings)
}

// metricsValues allows for kubelets that sign their own serving certificates, as kubeadm's do unless told otherwise.
func metricsValues(inv *inventory.Cluster) fields {
	if overlay.Get[bool](inv.Services.Kubelet, "serverTLSBootstrap") {
		return nil
	}
	return fields{"args": []any{"--kubelet-insecure-tls"}}
}
