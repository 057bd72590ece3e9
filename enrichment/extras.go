package enrichment

func extraStages() []stage { return nil }

func (c checker) checkExtras() {}
