package procedures

import (
	"context"

	"installer/internal/cluster"
	"installer/internal/component/certs"
	"installer/internal/engine"
	"installer/internal/runner"
	"installer/procedures/internal/observe"
	"installer/procedures/internal/phase"
)

// RenewCertificates renews what the cluster's CAs have signed, also after it has expired,
// and refreshes the local kubeconfig. With names, it keeps to those certificates.
func RenewCertificates(
	ctx context.Context, c *cluster.Cluster, names []string, kubeconfig string,
) (*runner.Procedure, error) {
	chosen, err := certs.Choose(names)
	if err != nil {
		return nil, err
	}
	seen, err := observe.ForRenewal(ctx, c, chosen)
	if err != nil {
		return nil, err
	}
	// New files disturb nothing. A kubelet comes before the restarts, since one that has expired starts no static Pod.
	g := &engine.Graph{}
	kubelets := phase.ReissueKubelets(g, seen)
	renewed := phase.RenewCertificates(g, seen, kubelets)
	restarted := phase.LoadCertificates(g, seen, renewed)
	phase.FinishRenewal(g, seen, kubeconfig, kubelets, restarted)
	return &runner.Procedure{Graph: g, Cluster: c}, nil
}
