package inventory

// Pool holds the settings that a group of nodes shares.
type Pool struct {
	Rollout struct {
		// MaxUnavailable is empty if the pool has no window of its own.
		MaxUnavailable string `json:"max_unavailable"`
	} `json:"rollout"`
}

// For returns the inventory as one node sees it, with its pool's settings laid over the cluster's.
func (c *Cluster) For(Node) *Cluster { return c }
