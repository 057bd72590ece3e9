package catalog

import "installer/internal/diag"

// MaxKubeletLag is how many minors a kubelet may be behind the API servers.
const MaxKubeletLag = 3

// Running is the extremes of what a cluster runs.
type Running struct {
	Oldest Version // of anything that an upgrade moves
	Newest Version // of the control plane
}

// Route returns the versions that an upgrade passes through: one that was begun and not finished, each minor in
// between, and the target.
func Route(running Running, unfinished []Version, target Version, resolve func(Minor) Version) ([]Version, error) {
	var hops []Version
	reached := running.Newest
	lagsAMinor := target.Minor > reached.Minor && running.Oldest.Minor < reached.Minor
	switch {
	case len(unfinished) > 0 && unfinished[0].Compare(reached) >= 0:
		reached = unfinished[0]
		hops = append(hops, reached)
	case running.Oldest.Compare(reached) < 0 && (target == reached || lagsAMinor):
		hops = append(hops, reached)
	}
	if target.Compare(reached) < 0 {
		return nil, diag.Refuse("%s is older than the cluster's %s, and Kubernetes cannot be downgraded", target, reached)
	}
	for minor := reached.Minor + 1; minor < target.Minor; minor++ {
		hops = append(hops, resolve(minor))
	}
	if target != reached {
		hops = append(hops, target)
	}
	return hops, nil
}
