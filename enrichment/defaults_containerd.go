package enrichment

import (
	"slices"

	"installer/internal/criconfig"
	"installer/internal/doc"
)

// translateContainerd brings the cluster's and each pool's containerdConfig to version 2.
func (e *enricher) translateContainerd() {
	for _, services := range e.root.Select("services", "pools.*.services") {
		config := services.Get("cri", "containerdConfig")
		if version := config.Get("version"); criconfig.IsLaterVersion(version.Value()) {
			version.Text = "2"
		}
		e.dropPrintedDriver(config, services)
		given := map[string]*doc.Node{}
		var settings []setting
		for _, s := range tomlEntries(config) {
			switch {
			case s.name == nil: // checkContainerd reports it
			case s.value.Value() == "" && s.value.Template == "" && !e.takesBack(services, s):
				e.dropSetting(config, s)
			default:
				given[criconfig.Dotted(s.name)], settings = s.value, append(settings, s)
			}
		}
		for _, s := range settings {
			e.translateSetting(config, s, given)
		}
	}
}

// anyText stands for an empty value when its setting's name is translated.
const anyText = "-"

// takesBack reports whether an empty setting is a pool's, and the file gives the cluster a value for it.
func (e *enricher) takesBack(services *doc.Node, s setting) bool {
	name := criconfig.Translate(s.name, anyText).Name
	return services != e.service() && name != nil &&
		slices.ContainsFunc(tomlSettings(e.service("cri", "containerdConfig")), func(shared setting) bool {
			return shared.value.Typed() && slices.Equal(shared.name, name)
		})
}

// restoreContainerdDefaults gives a setting that a pool takes back the installer's default, if it has one.
func (e *enricher) restoreContainerdDefaults(services *doc.Node) {
	config, defaults := services.Get("cri", "containerdConfig"), &doc.Node{Kind: doc.Map}
	e.fillContainerdDefaults(defaults, e.cgroupDriver(services))
	for _, d := range tomlSettings(defaults) {
		if own := findSetting(config, criconfig.Dotted(d.name)); own.Value() == "" {
			own.Kind, own.Text = d.value.Kind, d.value.Text
		}
	}
}

// cgroupDriver returns the kubelet's, given the cluster's services or a pool's.
func (e *enricher) cgroupDriver(services *doc.Node) *doc.Node {
	return services.Get("kubeadm_kubelet").Over(e.service("kubeadm_kubelet")).Get("cgroupDriver")
}

func (e *enricher) translateSetting(config *doc.Node, s setting, given map[string]*doc.Node) {
	value, content := s.value, s.value.Value()
	if value.Template != "" { // it must not matter whether it has been rendered yet
		content = value.Template
	} else if content == "" {
		content = anyText
	}
	t := criconfig.Translate(s.name, content)
	if t.Untranslated {
		e.warn(value, "containerd 1.7 will ignore this, as the file is written in version 2, which has no such setting; "+
			"containerd 2 still reads it")
	}
	if slices.Equal(t.Name, s.name) {
		return
	}
	e.dropSetting(config, s)
	if t.Name == nil {
		return
	}
	if t.Unwrapped {
		value = value.Item(0)
	}
	name, last := criconfig.Dotted(t.Name), len(t.Name)-1
	if first := given[name]; first != nil {
		if first.String() != value.String() || !slices.Equal(first.Strings(), value.Strings()) {
			e.warn(value, "is not used: in version 2 it is %s, which is given on %s", name, first.At.SeenFrom(value.At))
		}
		return
	}
	given[name] = value
	if table := openSection(config, criconfig.Dotted(t.Name[:last])); table.Is(doc.Map) {
		table.Set(t.Name[last], value)
		e.setByUser[doc.JoinPath(table.Path(), t.Name[last])] = true
	}
}

// dropSetting removes a setting, and the tables that held nothing else.
func (e *enricher) dropSetting(config *doc.Node, s setting) {
	delete(e.setByUser, s.value.Path())
	for last := len(s.keys) - 1; last >= 0; last-- {
		table := config.Get(s.keys[:last]...)
		if table.Delete(s.keys[last]); len(table.Keys()) > 0 {
			return
		}
	}
}

// dropPrintedDriver lets a pasted `containerd config default` follow the kubelet's cgroup driver. Its
// SystemdCgroup = false is nobody's choice, and the blank ShimCgroup beside it shows that it was printed.
func (e *enricher) dropPrintedDriver(config, services *doc.Node) {
	driver := e.cgroupDriver(services)
	for _, s := range tomlSettings(config) {
		options := config.Get(s.keys[:len(s.keys)-1]...)
		if s.value.Key == "SystemdCgroup" && s.value.Value() == false && options.Get("ShimCgroup").Value() == "" &&
			slices.Contains(s.name, "runc") && e.text(driver) == "systemd" {
			e.warn(s.value, "is containerd's own default, and gives way to the kubelet's cgroupDriver systemd; remove it")
			e.dropSetting(config, s)
		}
	}
}
