package settings

import (
	"context"

	"installer/internal/engine"
	"installer/internal/kube"
	"installer/internal/overlay"
	"installer/internal/resource"
)

// inheritedNote stays in the record for good, since the hosts that another tool set up may all be replaced one day.
const inheritedNote = "inherited"

// Takeover is the first apply on a cluster that another tool has made.
type Takeover struct {
	// Found is a part of a ClusterConfiguration: what the control planes all run with, and kubeadm was never told.
	// It is stored as the cluster's own, so that upgrades and new control planes keep it.
	Found overlay.Document
}

// After returns the settings as a takeover, if there is one, finds them.
func (s Stored) After(takeover *Takeover) Stored {
	if takeover != nil {
		s.Cluster = s.Cluster.With(overlay.Merge(s.Cluster.Document, nil, takeover.Found))
	}
	return s
}

// TheirKubelet returns the shared kubelet fields that are not ours.
func (s Stored) TheirKubelet() overlay.Document {
	return overlay.Merge(s.Kubelet, s.applied[kubeletEntry.configMap], nil)
}

func noteInherited(client *kube.Client) engine.Action {
	return resource.Due(engine.Change{Kind: "record", Name: inheritedNote, Quiet: true}, func(ctx context.Context) error {
		return SetNote(ctx, client, inheritedNote, "yes")
	})
}
