package airgap

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"installer/internal/bundle"
	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/containerd"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/supply"
)

// Listing is all that an inventory takes from outside.
type Listing struct {
	Version    int               `json:"version"`
	Kind       string            `json:"kind"`
	Kubernetes []catalog.Version `json:"kubernetes"`
	Items      []Item            `json:"items"`
	// Fallbacks are needed only by hosts whose repositories have no package in their place,
	// or whose containerd an upgrade moves.
	Fallbacks []Item `json:"fallbacks"`
	// Caveats say where the listing may be wrong or short.
	Caveats []string `json:"caveats"`
}

// Item is a binary, an image, a chart, a manifest or a package.
type Item struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
	// For holds architectures or, for a package, systems.
	For []string `json:"for,omitempty"`
}

// List asks no host, and needs the mirrors only for a bare minor's patch and for the images of add-ons.
func List(ctx context.Context, source cluster.Source, scope Scope) (*Listing, error) {
	all, err := scope.versions(ctx, source, newFetcher(source.Inventory, nil))
	if err != nil {
		return nil, err
	}
	l := &Listing{Version: 1, Kind: "bundle", Fallbacks: []Item{}, Caveats: []string{}}
	for i, inv := range all {
		l.Kubernetes = append(l.Kubernetes, inv.Version)
		tags, examined := catalog.TagsOf(inv.Version)
		if !examined {
			l.caveat(ctx, "the tags of etcd, coredns and pause for %s are a neighbouring patch's; "+
				"`bundle create` asks its kubeadm", inv.Version)
		}
		images := slices.Concat(scope.Images, l.addAddons(ctx, inv, supply.PluginSources(source)))
		for _, node := range oneOfEachKind(inv, withEmptyPools(inv)) {
			images = append(images, supply.Images(host.New(node, nil), inv, kubeadmconfig.FromInventory(inv), tags)...)
			l.addNode(node, inv, scope.Architectures, 0 < i && i < len(all)-1)
		}
		for _, image := range images {
			l.Items = withItem(l.Items, "image", containerd.FullName(image), scope.Architectures...)
		}
	}
	slices.SortFunc(l.Items, func(a, b Item) int {
		return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
	})
	return l, nil
}

func (l *Listing) addNode(node inventory.Node, inv *inventory.Cluster, architectures []string, passing bool) {
	for _, arch := range architectures {
		for _, file := range hostFiles(host.New(node, nil), inv, passing) {
			l.Items = withItem(l.Items, "binary", file.Shown(arch), arch)
		}
	}
	if passing {
		return
	}
	for _, facts := range host.SampleFacts() {
		h := bareHost(node, facts)
		for _, name := range supply.Packages(h, inv) {
			l.Items = withItem(l.Items, "package", name, facts.Release())
		}
		_, files := packagesFrom(bundle.Repository{}, h, inv, false)
		for _, arch := range architectures {
			for _, file := range append(files, networkFiles(h, inv)...) {
				l.Fallbacks = withItem(l.Fallbacks, "binary", file.Shown(arch), arch)
			}
		}
	}
}

func (l *Listing) caveat(ctx context.Context, format string, args ...any) {
	l.Caveats = append(l.Caveats, fmt.Sprintf(format, args...))
	engine.Warn(ctx, format, args...)
}

func withItem(items []Item, kind, name string, targets ...string) []Item {
	i := slices.IndexFunc(items, func(item Item) bool { return item.Kind == kind && item.Name == name })
	if i < 0 {
		i, items = len(items), append(items, Item{Kind: kind, Name: name})
	}
	for _, target := range targets {
		if !slices.Contains(items[i].For, target) {
			items[i].For = append(items[i].For, target)
		}
	}
	return items
}

// WriteText prints a line for each item.
func (l *Listing) WriteText(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "KIND\tNAME\tFOR")
	for _, item := range l.Items {
		fmt.Fprintf(table, "%s\t%s\t%s\n", item.Kind, item.Name, cmp.Or(strings.Join(item.For, ","), "-"))
	}
	for _, item := range l.Fallbacks {
		fmt.Fprintf(table, "fallback\t%s\t%s\n", item.Name, strings.Join(item.For, ","))
	}
	return table.Flush()
}
