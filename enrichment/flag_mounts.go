package enrichment

import (
	"path"
	"slices"
	"strings"

	"installer/internal/catalog"
	"installer/internal/doc"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
)

// fillFileVolumes mounts the paths that extraArgs name. For etcd and single nodes, kubeadmconfig makes a patch.
func (e *enricher) fillFileVolumes() {
	for _, component := range kubeadmconfig.Components()[1:] {
		flags := overlay.Document{}
		for name, given := range e.extraArgs(component).Fields() {
			plain := catalog.FlagName(component.Name, name)
			if kubeadmconfig.NamesPaths(plain) || kubeadmconfig.DecidesReading(plain) {
				for _, value := range flagValues(given) {
					kubeadmconfig.AddFlag(flags, name, e.text(value))
				}
			}
		}
		section := e.service("kubeadm").Get(component.Path...)
		for _, n := range slices.Concat(section.Select("extraVolumes[].mountPath"),
			e.service("kubeadm").Select("etcd.external.caFile|certFile|keyFile")) {
			e.render(n)
		}
		config, _ := e.service("kubeadm").Value().(overlay.Document)
		mounts := kubeadmconfig.Cluster{Document: config}.Mounts(component)
		addVolumes(section, kubeadmconfig.MissingVolumes(component, flags, mounts), "a flag names this path")
	}
}

// addVolumes adds to a component's extraVolumes, even without a merge marker.
func addVolumes(section *doc.Node, missing []any, reason string) {
	if volumes := section.Get("extraVolumes"); volumes.Is(doc.List) && !volumes.Merge {
		for _, volume := range missing {
			volumes.Append(doc.New(volume, reason))
		}
	} else if len(missing) > 0 {
		section.Fill("extraVolumes", missing, reason)
	}
}

// checkFlagPaths warns of the paths in flags that cannot be mounted for the user.
func (c checker) checkFlagPaths() {
	for _, component := range kubeadmconfig.Components() {
		mounts := kubeadmconfig.Cluster{Document: c.cluster.Services.Kubeadm}.Mounts(component)
		for _, flags := range flagSets(c.root, component) {
			for name, given := range flags.Fields() {
				for _, value := range flagValues(given) {
					c.checkFlagPath(catalog.FlagName(component.Name, name), value, mounts)
				}
			}
		}
	}
}

func (c checker) checkFlagPath(name string, value *doc.Node, mounts []string) {
	switch {
	case value.Text == "":
	case name == "data-dir" || name == "wal-dir":
		// A backup, a restore and a reset know only dataDir, so another folder is not mounted unasked.
		if !kubeadmconfig.Holds(mounts, path.Clean(value.Text)) {
			c.warn(value, "lies outside etcd.local.dataDir, so unless a patch of your own mounts it, "+
				"etcd loses what it writes there whenever it restarts")
		}
	case strings.HasSuffix(name, "file") && kubeadmconfig.NamesPaths(name) && !path.IsAbs(value.Text):
		c.warn(value, "is no absolute path, so no file of the host is mounted for it")
	}
	for _, file := range kubeadmconfig.PathsIn(name, value.Text) {
		if !kubeadmconfig.Holds(mounts, file) && kubeadmconfig.FileVolume(name, file) == nil {
			c.warn(value, "stays inside the container, since it would take mounting all of %s; give it a folder of its own",
				path.Dir(file))
		}
	}
}
