package main

import (
	"context"
	"slices"
	"time"

	"github.com/urfave/cli/v2"

	"installer/internal/cluster"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/federation"
	"installer/internal/inventory"
	"installer/internal/runner"
)

func federationCommand() *cli.Command {
	return &cli.Command{
		Name: "federation", Usage: "keep a registry of clusters with a shared DNS zone",
		Subcommands: []*cli.Command{
			federationInitCommand(),
			memberCommand("join", "register a cluster, and let its pods resolve the zone", false, federation.Join),
			federationUnjoinCommand(),
			newCommand("list", "show each member's version and health", listMembers, federationKubeconfigFlag(),
				federationContextFlag(), outputFlag(), boolFlag("dry-run", "the same: list changes nothing")),
		},
	}
}

// optionFlag returns a flag that fills in an option.
func optionFlag(into *string, name, value, usage string) cli.Flag {
	return &cli.StringFlag{Name: name, Value: value, Usage: usage, Destination: into}
}

func federationInitCommand() *cli.Command {
	var o federation.InitOptions
	flags := []cli.Flag{
		optionFlag(&o.HostContext, "host-cluster-context", "",
			"the `CONTEXT` of the cluster to run in (default: the current one)"),
		optionFlag(&o.Namespace, "federation-system-namespace", federation.DefaultNamespace,
			"the `NAMESPACE` to use in the host and in members"),
		optionFlag(&o.Provider, "dns-provider", "", "mandatory: the `PROVIDER`, one of "+federation.Providers),
		optionFlag(&o.Zone, "dns-zone-name", "", "the `ZONE` of the members' names (default: NAME.internal)"),
		fileFlag("dns-provider-config", "a `FILE` of Corefile lines for the zone's server block", ""),
		optionFlag(&o.ServiceType, "api-server-service-type", "LoadBalancer",
			"the `TYPE` of the API's and the zone's Services: LoadBalancer or NodePort"),
		optionFlag(&o.AdvertiseAddress, "api-server-advertise-address", "",
			"the `ADDRESS` at which node ports are reached (default: a node's ExternalIP, else its InternalIP)"),
		&cli.IntFlag{Name: "api-server-port", Usage: "the API's node `PORT`", DefaultText: "any", Destination: &o.NodePort},
		optionFlag(&o.ArgOverrides, "apiserver-arg-overrides", "", "kube-apiserver `FLAGS`, as --a=1,--b=2"),
		boolFlag("apiserver-enable-token-auth", "also make a static token for the administrator"),
		&cli.BoolFlag{
			Name: "etcd-persistent-storage", Value: true, Destination: &o.Persistent,
			Usage: "keep the members on a volume; turn off with =false",
		},
		optionFlag(&o.Capacity, "etcd-pv-capacity", "10Gi", "the volume's `SIZE`"),
		optionFlag(&o.StorageClass, "etcd-pv-storage-class", "", "the volume's `CLASS` (default: the host's default)"),
		optionFlag(&o.EtcdServers, "etcd-servers", "", "the `URLS` of an etcd to use in place of our own"),
		optionFlag(&o.Image, "image", "", "the kube-apiserver `IMAGE` (default: the host's)"),
		optionFlag(&o.EtcdImage, "etcd-image", "", "the etcd `IMAGE` (default: the host's)"),
		optionFlag(&o.DNSImage, "dns-image", "", "the CoreDNS `IMAGE` (default: the host's)"),
		optionFlag(&o.PullPolicy, "image-pull-policy", "IfNotPresent", "the `POLICY` for all three images"),
		optionFlag(&o.PullSecrets, "image-pull-secrets", "", "the `NAMES` of pull Secrets in the namespace"),
		optionFlag(&o.NodeSelector, "node-selector", "", "the `LABELS` of the nodes to run on, as a=1,b=2"),
		&cli.BoolFlag{Name: "apiserver-enable-basic-auth", Hidden: true},
		&cli.StringFlag{Name: "controllermanager-arg-overrides", Hidden: true},
	}
	build := func(ctx context.Context, c *cli.Context) (*engine.Graph, error) {
		switch {
		case c.Bool("apiserver-enable-basic-auth"):
			return nil, diag.Refuse("--apiserver-enable-basic-auth: kube-apiserver no longer has basic authentication; " +
				"use --apiserver-enable-token-auth")
		case c.String("controllermanager-arg-overrides") != "":
			return nil, diag.Refuse("--controllermanager-arg-overrides: this federation runs no controller manager")
		}
		o.Access, o.Name, o.Timeout = federationAccess(c), c.Args().First(), c.Duration("timeout")
		o.ProviderConfig, o.TokenAuth = c.String("dns-provider-config"), c.Bool("apiserver-enable-token-auth")
		return federation.Init(ctx, o)
	}
	return federationChange("init", "start a federation's control plane in a host cluster", false, flags, build)
}

func federationUnjoinCommand() *cli.Command {
	command := memberCommand("unjoin", "take a cluster out of a federation", true, federation.Unjoin)
	command.Flags = append(command.Flags,
		boolFlag("registry-only", "forget a member that is gone, without connecting to it"))
	return command
}

func memberCommand(
	name, usage string, asks bool, build func(context.Context, federation.MemberOptions) (*engine.Graph, error),
) *cli.Command {
	var o federation.MemberOptions
	flags := []cli.Flag{
		federationContextFlag(),
		optionFlag(&o.ClusterContext, "cluster-context", "", "the member's `CONTEXT` (default: NAME)"),
		optionFlag(&o.HostContext, "host-cluster-context", "",
			"the `CONTEXT` of the cluster that runs the federation (default: the one given to init)"),
		optionFlag(&o.Namespace, "federation-system-namespace", "",
			"must be the `NAMESPACE` given to init, which is the default"),
		optionFlag(&o.SecretName, "secret-name", "",
			"the `SECRET` in the federation that holds the member's token (default: NAME; unjoin finds it by itself)"),
	}
	return federationChange(name, usage, asks, flags, func(ctx context.Context, c *cli.Context) (*engine.Graph, error) {
		o.Access, o.Name, o.Timeout = federationAccess(c), c.Args().First(), c.Duration("timeout")
		o.Context, o.RegistryOnly = c.String("context"), c.Bool("registry-only")
		return build(ctx, o)
	})
}

func listMembers(c *cli.Context) error {
	return withFederation(c, func(ctx context.Context, _ *session) error {
		listing, err := federation.List(ctx, federationAccess(c), c.String("context"))
		if err != nil {
			return err
		}
		return printResult(ctx, c, listing)
	})
}

func federationContextFlag() cli.Flag {
	return textFlag("context", "the federation's `CONTEXT`", "the current one")
}

func federationKubeconfigFlag() cli.Flag {
	return fileFlag("kubeconfig", "the `FILE` with the contexts; init adds the federation's",
		"$KUBECONFIG or ~/.kube/config")
}

func federationAccess(c *cli.Context) federation.Access {
	return federation.Access{Kubeconfig: c.String("kubeconfig"), Credentials: c.String("credentials-kubeconfig")}
}

// federationChange is changeCommand for a procedure that needs a kubeconfig and no inventory.
func federationChange(
	name, usage string, asks bool, flags []cli.Flag, build func(context.Context, *cli.Context) (*engine.Graph, error),
) *cli.Command {
	flags = slices.Concat([]cli.Flag{federationKubeconfigFlag()}, flags, []cli.Flag{
		fileFlag("credentials-kubeconfig", "take the host's and the member's contexts from this `FILE` instead", ""),
		&cli.DurationFlag{Name: "timeout", Value: 5 * time.Minute, Usage: "the `LIMIT` of each wait"},
	}, changeFlags(asks))
	return &cli.Command{Name: name, Usage: usage, ArgsUsage: "NAME", Flags: flags, Action: func(c *cli.Context) error {
		if c.NArg() != 1 {
			hint := ""
			if slices.Contains(c.Args().Slice(), "false") || slices.Contains(c.Args().Slice(), "true") {
				hint = "; a switch takes its value after an equals sign, as in --etcd-persistent-storage=false"
			}
			return diag.Refuse("federation %s takes one NAME, but got %d%s", name, c.NArg(), hint)
		}
		if err := requireConsent(c, asks); err != nil {
			return err
		}
		return withFederation(c, func(ctx context.Context, s *session) error {
			return s.perform(ctx, asks, func(ctx context.Context) (*runner.Procedure, error) {
				graph, err := build(ctx, c)
				return &runner.Procedure{Graph: graph}, err
			})
		})
	}}
}

// withFederation is withSession with no hosts. The log goes beside the kubeconfig.
func withFederation(c *cli.Context, use func(context.Context, *session) error) (err error) {
	s := &session{cli: c, stop: make(chan struct{})}
	source := cluster.Source{Path: federationAccess(c).File(), Inventory: &inventory.Cluster{}}
	if s.reporter, err = openReporter(c, source); err != nil {
		return err
	}
	defer func() { _ = s.reporter.Close() }()
	ctx, cancel := context.WithCancel(engine.WithSink(c.Context, s.reporter))
	defer cancel()
	defer s.handleInterrupts(ctx, cancel)()
	return s.redacted(use(ctx, s))
}
