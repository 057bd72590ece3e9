package procedures

import (
	"context"
	"net"

	"installer/internal/cluster"
	"installer/internal/engine"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/kubeconfig"
	"installer/internal/resource"
	"installer/internal/secretfile"
)

func (p *convergence) writeKubeconfig(settings *engine.Step) {
	if !p.planning() {
		write := draftedKubeconfig(p.Cluster, p.config, p.kubeconfig, p.drafter())
		p.Add("kubeconfig", "", p.mindingGit(p.kubeconfig, write), settings)
	}
}

// localKubeconfig keeps the administrator's credentials in a file on this machine.
func localKubeconfig(c *cluster.Cluster, config kubeadmconfig.Cluster, path string) engine.Action {
	return draftedKubeconfig(c, config, path, secretfile.Draft)
}

func draftedKubeconfig(
	c *cluster.Cluster, config kubeadmconfig.Cluster, path string, draft secretfile.Drafter,
) engine.Action {
	inv := c.Inventory
	server := "https://" + publicEndpoint(inv, config)
	var adminConf []byte
	return resource.When(
		func(ctx context.Context) (bool, error) {
			// Each control plane has its own admin.conf, so the file is right if it holds any of them.
			planes := c.ControlPlanes()
			if len(planes) == 0 {
				return false, cluster.ErrNoCluster
			}
			for _, h := range planes {
				text, err := h.ReadFile(ctx, cluster.AdminConf)
				if err != nil {
					return false, err
				}
				adminConf = []byte(text)
				if holds, err := kubeconfig.Holds(path, inv.Name, adminConf, server, ""); holds || err != nil {
					return false, err
				}
			}
			return true, nil
		},
		engine.Change{Op: engine.Add, Kind: "kubeconfig", Name: path, Summary: "write"},
		func(context.Context) error { return kubeconfig.MergeWith(draft, path, inv.Name, adminConf, server, "") },
	)
}

// publicEndpoint is where the operator reaches the API. The cluster's own name resolves only on its nodes, so an address replaces it.
func publicEndpoint(inv *inventory.Cluster, config kubeadmconfig.Cluster) string {
	name, port, err := net.SplitHostPort(config.Endpoint())
	if err != nil {
		name, port = inv.Name, "6443"
	}
	if name == inv.Name || inv.SetByUser["public_cluster_ip"] || inv.SetByUser["control_plain.external"] {
		name = inv.PublicClusterIP
	}
	return net.JoinHostPort(name, port)
}
