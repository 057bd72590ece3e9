package plugins

func cinderSteps(p *plugin) []step {
	settings := p.set.inv.Plugins.Cinder
	return []step{p.chart(settings.BuiltinRelease, privileged, settings.Values)}
}
