package enrichment

func pluginStages() []stage { return nil }

func (c checker) checkPlugins() {}
