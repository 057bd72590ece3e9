package enrichment

func policyStages() []stage { return nil }

func (c checker) checkPolicy() {}
