package phase

import (
	"context"
	"path/filepath"

	"installer/internal/cluster"
	"installer/internal/component/access"
	"installer/internal/component/settings"
	"installer/internal/engine"
	"installer/internal/kube"
	"installer/internal/policy"
	"installer/internal/resource"
	"installer/internal/secretfile"
)

// accessNote is in the cluster's record while it may hold objects from the rbac section.
const accessNote = "access"

// TokensFile is where the accounts' tokens are written on this machine.
func TokensFile(c *cluster.Cluster) string {
	return filepath.Join(filepath.Dir(c.Path), "account-tokens.yaml")
}

// Accounts keeps the inventory's accounts and roles, and their tokens in a file, if one is named.
func Accounts(g *Graph, tokensFile string, stored *engine.Step) {
	inv := g.Inventory
	wanted, noted := len(policy.AccessObjects(inv)) > 0, g.Note(accessNote) != ""
	if !wanted && !noted && !policy.ChoosesIssuerDiscovery(inv) {
		return
	}
	tokens := access.Tokens(g.API, inv.RBAC.Accounts, tokensFile, secretfile.Draft)
	g.addLast("accounts", engine.Sequence{
		resource.If(wanted && !noted, setNote(g.Cluster, accessNote, "in use")),
		access.Objects(g.API, inv, g.onlyAdding),
		resource.If(tokensFile != "" && (noted || len(inv.RBAC.Accounts) > 0), g.onlyAdding(tokens)),
		resource.If(!wanted && noted && g.additive == nil, setNote(g.Cluster, accessNote, "")),
	}, stored)
}

func setNote(c *cluster.Cluster, name, text string) engine.Action {
	due := func(ctx context.Context) (bool, error) {
		stored, err := c.ReadSettings(ctx)
		return stored.Note(name) != text, err
	}
	return resource.When(due, engine.Change{Kind: "record", Name: name, Quiet: true}, func(ctx context.Context) error {
		return c.WithAPI(ctx, func(client *kube.Client) error { return settings.SetNote(ctx, client, name, text) })
	})
}
