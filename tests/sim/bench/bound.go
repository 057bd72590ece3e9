package main

import (
	"time"

	"installer/tests/sim"
)

// The bounds are worked out from the set times alone. They allow nothing for logins, round trips, checks or polls.

func setTimes() sim.Times {
	const s = time.Second
	return sim.Times{
		Refresh: 3 * s, Packages: 10 * s, Download: 3 * s, Pull: 5 * s, Init: 3 * s, Join: 4 * s,
		UpgradeApply: 5 * s, UpgradeNode: 1 * s, Kubelet: 3 * s, StaticPod: 10 * s, Eviction: 5 * s,
	}
}

// pullRounds is for the five to seven images of a control plane, four at a time.
const pullRounds = 2

// installBound follows the control planes, which join one at a time. Downloads run beside apt, and workers join beside the second.
func installBound() time.Duration {
	t := setTimes()
	prepare := t.Refresh + t.Packages + pullRounds*t.Pull
	start := t.Kubelet + t.StaticPod
	return prepare + 2*t.Init + start + (planes-1)*(t.Join+start)
}

// upgradeBound has the workers go in waves of a tenth, which is the default of rollout.max_unavailable.
func upgradeBound(workers int) time.Duration {
	t := setTimes()
	window := max(1, workers/10)
	waves := time.Duration((workers + window - 1) / window)
	stage := t.Download + pullRounds*t.Pull
	kubelet := t.Eviction + t.UpgradeNode + t.Kubelet
	return stage + planes*t.StaticPod + t.UpgradeApply + planes*(kubelet+t.StaticPod) + waves*kubelet
}
