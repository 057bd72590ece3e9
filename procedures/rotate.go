package procedures

import (
	"context"

	"installer/internal/cluster"
	"installer/internal/keys"
	"installer/internal/pki"
	"installer/internal/runner"
	"installer/procedures/internal/observe"
	"installer/procedures/internal/phase"
)

// RotateOptions are the arguments of the rotate command. Key is one of package pki's kinds.
type RotateOptions struct{ Key, StopAfter, Kubeconfig string }

// RotationStops returns the values of RotateOptions.StopAfter.
func RotationStops() []string { return phase.StageNames()[:keys.Drop] }

// Rotate replaces a key with the API up: all trust both, all switch to the new, and only then do all drop the old.
func Rotate(ctx context.Context, c *cluster.Cluster, options RotateOptions) (*runner.Procedure, error) {
	seen, err := observe.ForRotation(ctx, c, options.Key, options.Kubeconfig)
	if err != nil {
		return nil, err
	}
	planes, kubelets, ours := phase.RotateControlPlanes, phase.RotateKubelets, phase.RefreshKubeconfig(options.Kubeconfig)
	stages := map[string][][]func(*phase.Rotation){
		pki.CAKey: {
			keys.Trust:  {planes, ours, kubelets, phase.PublishAuthorities, phase.RestartPods},
			keys.Switch: {phase.ListDoomed, planes, ours, kubelets},
			keys.Drop:   {kubelets, planes, ours, phase.PublishAuthorities},
		},
		pki.ServiceAccountKey: {
			keys.Trust:  {planes},
			keys.Switch: {planes, phase.ReissueTokenSecrets, phase.RestartPods, phase.RenewPodTokens},
			keys.Drop:   {planes},
		},
		pki.EncryptionKey: {
			keys.Trust:  {planes},
			keys.Switch: {planes, phase.RewriteSecrets},
			keys.Drop:   {planes, phase.PurgeOldSecrets},
		},
	}
	r := phase.BeginRotation(seen)
	for stage, phases := range stages[options.Key] {
		if r.Stage(keys.Stage(stage), phases...); options.StopAfter == phase.StageNames()[stage] {
			return phase.PauseRotation(r), nil
		}
	}
	return phase.EndRotation(r), nil
}
