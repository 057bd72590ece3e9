package inventory

import "time"

// Rollout says how a change spreads over the nodes.
type Rollout struct {
	MaxUnavailable string        `json:"max_unavailable"` // a count or a percentage
	DrainTimeout   time.Duration `json:"drain_timeout"`
	// Canary is how many workers of each pool go first, and Soak how long they must then stay healthy.
	Canary int           `json:"canary"`
	Soak   time.Duration `json:"soak"`
	Gates  []Gate        `json:"gates"`
}

// Gate is a test of the user's that follows each node's turn. It has either a Command or an HTTP address.
type Gate struct {
	Selector
	Command string        `json:"command"`
	HTTP    string        `json:"http"`
	Timeout time.Duration `json:"timeout"`
}
