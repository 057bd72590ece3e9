package airgap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"installer/internal/bundle"
	"installer/internal/bundle/fetch"
	"installer/internal/cluster"
	"installer/internal/component/containerd"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/resource"
	"installer/internal/web"
)

// chooseReferences logs in to the hosts that a bundle's packages come from, and returns a stand-in for each node on
// each platform that it may have.
func chooseReferences(
	ctx context.Context, source cluster.Source, options Options,
) (references, targets []*host.Host, err error) {
	whole, asked := source.Inventory, *source.Inventory
	if len(options.ReferenceHosts) > 0 || options.NoPackages {
		asked.Nodes = nil
	}
	for _, name := range options.ReferenceHosts {
		asked.Nodes = append(asked.Nodes, referenceNode(whole.Nodes, name))
	}
	source.Inventory = &asked
	c, err := cluster.Open(ctx, source)
	if err != nil {
		return nil, nil, err
	}
	if len(c.Absent) > 0 && (len(c.Hosts) == 0 || len(options.ReferenceHosts) > 0) {
		return nil, nil, fmt.Errorf("%w\nPackages come by way of a host: "+
			"name one that answers with --reference-host, or pass --no-packages", c.RequireAll())
	}

	var platforms []host.Facts
	for _, h := range c.Hosts {
		if h.Facts.Family == "" {
			return nil, nil, fmt.Errorf("%s: the system %q is not supported", h.Name, h.Facts.OS)
		}
		samePlatform := func(facts host.Facts) bool { return resource.Platform(facts) == resource.Platform(h.Facts) }
		if !slices.ContainsFunc(platforms, samePlatform) {
			references, platforms = append(references, h), append(platforms, h.Facts)
		}
	}
	if options.NoPackages {
		for _, arch := range options.Architectures {
			platforms = append(platforms, host.Facts{Arch: arch})
		}
	}
	for _, absent := range c.Absent {
		engine.Warn(ctx, "%s does not answer, and is taken to be like one of those that do: %v", absent.Name, absent.Err)
	}
	for _, node := range withEmptyPools(whole) {
		possible := platforms
		if h := c.Host(node.Name); h != nil {
			possible = []host.Facts{h.Facts}
		}
		for _, facts := range possible {
			targets = append(targets, bareHost(node, facts))
		}
	}
	return references, targets, nil
}

// referenceNode returns the node with a name or else, for [user@]host, one that is logged in to as the first node is.
func referenceNode(nodes []inventory.Node, name string) inventory.Node {
	if i := slices.IndexFunc(nodes, func(node inventory.Node) bool { return node.Name == name }); i >= 0 {
		return nodes[i]
	}
	node := inventory.Node{Name: name, ConnectTo: name, Login: nodes[0].Login}
	if user, address, found := strings.Cut(name, "@"); found {
		node.Username, node.ConnectTo = user, address
	}
	node.HostKey = ""
	return node
}

// newFetcher returns a client with the inventory's mirrors, logins and CAs.
func newFetcher(inv *inventory.Cluster, references []*host.Host) *fetch.Client {
	return &fetch.Client{
		Transport: web.Client(inv).Transport.(*http.Transport),
		Stall:     time.Duration(cmp.Or(inv.Globals.TimeoutDownload, 60)) * time.Second,
		Endpoints: func(registry string) []bundle.Endpoint {
			endpoints := containerd.Endpoints(knowing(inv, registry).Services.CRI, registry)
			for i, endpoint := range endpoints {
				for _, login := range inv.Registry.Credentials {
					if slices.Contains(login.Hosts, endpoint.URL.Host) ||
						slices.Contains(login.Hosts, strings.TrimPrefix(endpoint.URL.Host, "registry-1.")) {
						endpoints[i].Username, endpoints[i].Password = login.Username, login.Password.Reveal()
					}
				}
			}
			return endpoints
		},
		ReadCA: func(ctx context.Context, path string) ([]byte, error) {
			for _, h := range references {
				if text, err := h.ReadFile(ctx, path); err != nil || text != "" {
					return []byte(text), err
				}
			}
			text, err := os.ReadFile(path)
			if errors.Is(err, os.ErrNotExist) {
				return nil, nil // trusted_cas may have it, and otherwise the handshake says what is wrong
			}
			return text, err
		},
	}
}
