package plugins

import "installer/internal/inventory"

func snapshotControllerSteps(p *plugin) []step {
	settings := p.set.inv.Plugins.SnapshotController
	more := &manifestStep{Manifest: inventory.Manifest{Content: settings.AdditionalResources}}
	return []step{p.chart(settings.BuiltinRelease, "baseline", settings.Values), more}
}
