package enrichment

import (
	"cmp"
	"regexp"
	"slices"

	"installer/internal/doc"
)

// KubeMarine's finalized inventory spells out the steps of its built-in plugins. They name files of its own package.
var (
	packagedModule = regexp.MustCompile(`^plugins/(builtin|calico|nginx_ingress|kubernetes_dashboard|envoy_gateway|` +
		`openstack_cinder_csi|csi_snapshot_controller)\.py$`)
	packagedTemplate = regexp.MustCompile(`^templates/plugins/(calico|dashboard-ingress)[\w.-]*\.j2$`)
)

// foldPackagedSteps puts a built-in plugin's own step in the place of KubeMarine's, and keeps the user's.
func foldPackagedSteps(name string, steps *doc.Node) {
	isModule := func(step *doc.Node) bool { return packagedModule.MatchString(step.Get("python", "module").String()) }
	first := slices.IndexFunc(steps.List(), isModule)
	if first < 0 {
		return
	}
	packaged, follows := map[*doc.Node]bool{}, false
	for _, step := range steps.Items[first:] {
		template := cmp.Or(step.Get("template", "source"), step.Get("template"))
		// Each is followed by a wait or by calicoctl, apart from those that end a plugin's list.
		helps := step.Get("expect") != nil || step.Get("thirdparty").String() == "/usr/bin/calicoctl"
		packaged[step] = isModule(step) || packagedTemplate.MatchString(template.String()) || follows && helps
		follows = packaged[step] && !slices.Contains([]string{
			"renew_apiserver_certificate", "schedule_summary_report", "apply_additional_resources",
		}, step.Get("python", "method").String())
	}
	if !steps.Merge {
		steps.Items[first] = doc.New(map[string]any{"builtin": name}, "in place of KubeMarine's own steps")
		steps.Items[first].Parent, steps.Items[first].Index = steps, first
	}
	dropItems(steps, func(step *doc.Node) bool { return packaged[step] })
}
