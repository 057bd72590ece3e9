package main

import (
	"cmp"
	"context"
	"slices"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/urfave/cli/v2"

	"installer/enrichment"
	"installer/internal/airgap"
	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/inventory"
)

func bundleCommand() *cli.Command {
	return &cli.Command{
		Name: "bundle", Usage: "list or gather all that an install or upgrade needs, for hosts with no internet",
		Subcommands: []*cli.Command{
			newCommand("list", "print every binary, image, chart, manifest and package; logs in to no host",
				listBundle, append(scopeFlags(), configFlag(), outputFlag())...),
			newCommand("create", "write them all to one verified archive", createBundle, bundleCreateFlags()...),
		},
	}
}

// withBundleFlag lets a command work from a bundle.
func withBundleFlag(command *cli.Command) *cli.Command {
	command.Flags = append(command.Flags,
		fileFlag("bundle", "take files, images and packages from the `FILE` that bundle create wrote", ""))
	return command
}

func scopeFlags() []cli.Flag {
	return []cli.Flag{
		textFlag("from", "the `VERSION` to install, or that an upgrade starts from", "the inventory's"),
		textFlag("to", "include every hop of an upgrade to `VERSION`", ""),
		listFlag("arch", "the hosts' architecture, where none is asked: `amd64` or arm64; may be repeated", "amd64"),
		listFlag("image", "include another `IMAGE`, for every node; may be repeated", ""),
	}
}

func bundleCreateFlags() []cli.Flag {
	flags := slices.Concat(connectionFlags(), scopeFlags(), []cli.Flag{outputFlag()})
	return append(withArchiveFlag(flags, "write the bundle to `FILE`"),
		listFlag("reference-host", "download OS packages by way of `HOST`, a node or [user@]host; "+
			"repeat it for each system and architecture", "the first node of each kind"),
		boolFlag("no-packages", "leave OS packages to the hosts' own repositories, and log in to no host"))
}

func listBundle(c *cli.Context) error {
	return withScope(c, func(ctx context.Context, source cluster.Source, scope airgap.Scope) error {
		listing, err := airgap.List(ctx, source, scope)
		if err != nil {
			return err
		}
		return printResult(ctx, c, listing)
	})
}

func createBundle(c *cli.Context) error {
	options := airgap.Options{
		Output: c.String("output"), ReferenceHosts: c.StringSlice("reference-host"), NoPackages: c.Bool("no-packages"),
	}
	switch {
	case options.Output == "":
		return diag.Refuse("bundle create needs --output FILE")
	case options.NoPackages && len(options.ReferenceHosts) > 0:
		return diag.Refuse("--no-packages leaves --reference-host nothing to do; pass one of the two")
	case !options.NoPackages && c.IsSet("arch"):
		return diag.Refuse("--arch goes with --no-packages; otherwise the reference hosts' architectures count")
	}
	return withScope(c, func(ctx context.Context, source cluster.Source, scope airgap.Scope) error {
		options.Scope = scope
		summary, err := airgap.Create(ctx, source, options)
		if err != nil {
			return err
		}
		return printResult(ctx, c, summary)
	})
}

// withScope is withSource with the flags of scopeFlags.
func withScope(c *cli.Context, use func(context.Context, cluster.Source, airgap.Scope) error) error {
	scope := airgap.Scope{
		From: c.String("from"), To: c.String("to"), Architectures: c.StringSlice("arch"), Images: c.StringSlice("image"),
	}
	if len(scope.Architectures) == 0 {
		scope.Architectures = []string{"amd64"}
	}
	for _, arch := range scope.Architectures {
		if arch != "amd64" && arch != "arm64" {
			return diag.Refuse("--arch takes amd64 or arm64, not %q", arch)
		}
	}
	for _, image := range scope.Images {
		if _, err := name.ParseReference(image); err != nil {
			return diag.Refuse("--image: %q is not the name of an image", image)
		}
	}
	return withSource(c, func(ctx context.Context, _ *session, source cluster.Source) error {
		own := source.Inventory
		switch {
		case own.NamesVersion():
		case scope.From != "":
			scope.To = cmp.Or(scope.To, scope.From)
		case scope.To != "":
			return diag.Refuse("%s names no Kubernetes version, "+
				"so --to needs --from with the version that the cluster runs", source.Path)
		default:
			engine.Notice(ctx, "%s names no Kubernetes version, so this is for a new cluster at %s; "+
				"for a running one, pass --from", source.Path, own.Version)
		}
		if scope.To != "" && scope.From == "" { // the source has been read as of --to
			loaded, err := loadFiles(c, enrichment.Options{})
			if err != nil {
				return err
			}
			own = loaded.Cluster
		}
		if from, _, err := catalog.ParseVersion(scope.From); err == nil && from.Compare(own.Version) > 0 {
			scope.To = cmp.Or(scope.To, scope.From)
		}
		scope.From, scope.To = cmp.Or(scope.From, typedVersion(own)), cmp.Or(scope.To, typedVersion(own))
		return use(ctx, source, scope)
	})
}

func typedVersion(inv *inventory.Cluster) string {
	if inv.BareMinor {
		return inv.Version.Minor.String()
	}
	return inv.Version.String()
}
