package phase

import (
	"context"
	"errors"
	"fmt"
	"os"

	"installer/enrichment"
	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/endpoint"
	"installer/internal/engine"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/kubeconfig"
	"installer/internal/layout"
	"installer/internal/resource"
	"installer/internal/secretfile"
	"installer/procedures/internal/observe"
)

// WriteKubeconfig keeps the administrator's credentials in a file on this machine.
func WriteKubeconfig(g *Graph, path string, stored *engine.Step) {
	g.Add("kubeconfig", "", localKubeconfig(g.Cluster, g.Config, path, secretfile.Draft), stored)
}

// WriteKubeconfigDespiteGit also writes a file that git cannot be made to ignore, with a warning.
func WriteKubeconfigDespiteGit(g *Graph, path string, stored *engine.Step) {
	g.Add("kubeconfig", "", resource.Guarded(func(ctx context.Context, write func(context.Context) error) error {
		defer warnIfStaged(ctx, path)
		return write(ctx)
	}, localKubeconfig(g.Cluster, g.Config, path, secretfile.DraftAnyway)), stored)
}

func warnIfStaged(ctx context.Context, path string) {
	if _, err := os.Stat(path); err != nil {
		return
	}
	if err := secretfile.Ignore(path); err != nil {
		engine.Warn(ctx, "%s holds secrets and git does not ignore it, so do not commit it (%v)", path, err)
	}
}

func localKubeconfig(
	c *cluster.Cluster, config kubeadmconfig.Cluster, path string, draft secretfile.Drafter,
) engine.Action {
	name, server := c.Inventory.Name, endpoint.Public(c, config)
	var adminConf []byte
	due := func(ctx context.Context) (bool, error) {
		if len(c.ControlPlanes()) == 0 {
			return false, cluster.ErrNoCluster
		}
		// Each control plane has its own admin.conf, so the file is right if it holds any of them.
		for _, h := range c.ControlPlanes() {
			text, err := h.ReadFile(ctx, layout.AdminConf)
			if err != nil {
				return false, err
			}
			adminConf = []byte(text)
			if holds, err := kubeconfig.Holds(path, name, adminConf, server, ""); holds || err != nil {
				return false, err
			}
		}
		return true, nil
	}
	return resource.When(due, engine.Change{Op: engine.Add, Kind: "kubeconfig", Name: path, Summary: "write"},
		func(context.Context) error { return kubeconfig.MergeWith(draft, path, name, adminConf, server, "") })
}

// writeVersion keeps the inventory's file true. The cluster has its version by now, so a file that cannot be edited
// is no failure.
func writeVersion(inv *inventory.Cluster, version catalog.Version) engine.Action {
	path := inv.VersionFile
	if path == "" {
		return notice(fmt.Sprintf("set %s to %s in the inventory that came on standard input", observe.VersionKey, version))
	}
	return quietTask("set the version in "+path, func(ctx context.Context) error {
		if err := enrichment.SetVersion(path, version); errors.Is(err, enrichment.ErrEditByHand) {
			engine.Warn(ctx, "%v", err)
		} else if err != nil {
			engine.Warn(ctx, "set %s to %s in %s, which could not be written: %v", observe.VersionKey, version, path, err)
		}
		return nil
	}, nil)
}
