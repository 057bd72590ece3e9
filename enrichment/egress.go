package enrichment

func egressStages() []stage { return nil }

func (c checker) checkEgress() {}
