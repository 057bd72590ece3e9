package enrichment

func hostStages() []stage { return nil }

func (c checker) checkHosts() {}
