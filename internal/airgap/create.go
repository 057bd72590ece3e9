package airgap

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"installer/internal/bundle"
	"installer/internal/bundle/fetch"
	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/component/containerd"
	"installer/internal/component/plugins"
	"installer/internal/component/system"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/remote"
	"installer/internal/resource"
	"installer/internal/supply"
)

const parallelFetches = 4

// Options are the flags of `bundle create`.
type Options struct {
	Scope
	Output string
	// ReferenceHosts are nodes or other SSH hosts. With none, the first node of each platform that answers is one.
	ReferenceHosts []string
	// NoPackages leaves OS packages to the hosts' own repositories, and so needs no host.
	NoPackages bool
}

// Summary describes a bundle that has been written.
type Summary struct {
	Path       string            `json:"path"`
	Bytes      int64             `json:"bytes"`
	Kubernetes []catalog.Version `json:"kubernetes"`
	Files      int               `json:"files"`
	Images     int               `json:"images"`
	Platforms  []string          `json:"platforms"` // that it has packages for
}

// WriteText prints one line.
func (s *Summary) WriteText(w io.Writer) error {
	packages := "no packages"
	if len(s.Platforms) > 0 {
		packages = "packages for " + strings.Join(s.Platforms, ", ")
	}
	_, err := fmt.Fprintf(w, "Wrote %s (%d MiB) for %s: %d files, %d images and %s.\n",
		s.Path, s.Bytes>>20, strings.Trim(fmt.Sprint(s.Kubernetes), "[]"), s.Files, s.Images, packages)
	return err
}

type bundling struct {
	*bundle.Writer
	client   *fetch.Client
	addons   plugins.Fetch
	versions []*inventory.Cluster
	// references are real hosts, one for each platform. targets stand for the nodes, on each platform that they may have.
	references, targets []*host.Host
	// standIns are the files that take the place of packages, by architecture.
	standIns map[string][]resource.Download
}

// Create writes all that an install at one version, and an upgrade from there to another, take from outside.
func Create(ctx context.Context, source cluster.Source, options Options) (_ *Summary, err error) {
	b := &bundling{addons: supply.PluginSources(source), standIns: map[string][]resource.Download{}}
	if b.Writer, err = bundle.Create(options.Output); err != nil {
		return nil, err
	}
	defer b.Discard()
	if b.versions, err = options.versions(ctx, source, newFetcher(source.Inventory, nil)); err != nil {
		return nil, err
	}
	if b.references, b.targets, err = chooseReferences(ctx, source, options); err != nil {
		return nil, err
	}
	b.client = newFetcher(source.Inventory, b.references)
	for _, image := range options.Images {
		b.OwnImages = append(b.OwnImages, containerd.FullName(image))
	}

	summary := &Summary{Path: options.Output, Platforms: []string{}}
	for _, add := range []func(context.Context) error{b.addPackages, b.addFiles, b.addReleases, b.addImages} {
		if err := add(ctx); err != nil {
			return nil, err
		}
	}
	summary.Bytes, err = b.Commit()
	for _, inv := range b.versions {
		summary.Kubernetes = append(summary.Kubernetes, inv.Version)
	}
	summary.Files, summary.Images = len(b.Files), len(b.Images)
	summary.Platforms = append(summary.Platforms, slices.Sorted(maps.Keys(b.Repositories))...)
	return summary, err
}

func (b *bundling) addPackages(ctx context.Context) error {
	ends := []*inventory.Cluster{b.versions[0], b.versions[len(b.versions)-1]}
	// What the repositories turn out to have decides which of the candidates are needed.
	from := func(repository bundle.Repository, hosts []*host.Host) (names []string, files []resource.Download) {
		for _, h := range hosts {
			for _, inv := range ends {
				some, standIns := packagesFrom(repository, h, inv, false)
				names, files = append(names, some...), append(files, standIns...)
			}
		}
		return distinct(names), files
	}
	for _, reference := range b.references {
		platform := resource.Platform(reference.Facts)
		targets := cluster.Filter(b.targets, func(h *host.Host) bool { return resource.Platform(h.Facts) == platform })
		pools := byPool(targets)
		sources, err := packageSources(ends[0], pools, reference.Facts.Family)
		if err != nil {
			return err
		}
		candidates, _ := from(bundle.Repository{}, targets)
		if slices.ContainsFunc(targets, func(h *host.Host) bool { return h.InKubernetes() }) {
			candidates = append(candidates, slices.Concat(containerd.PackageSets()...)...)
		}
		engine.Notice(ctx, "%s: downloading the packages for %s", reference.Name, platform)
		repository, err := resource.CollectPackages(ctx, reference, b.Writer, sources, distinct(candidates))
		b.Repositories[platform] = repository
		// Two pools may want packages that no one host could have together.
		for _, pool := range pools {
			if err == nil {
				names, files := from(repository, pool)
				b.standIns[reference.Facts.Arch] = append(b.standIns[reference.Facts.Arch], files...)
				err = requirePackages(ctx, reference, &b.Archive, names)
			}
		}
		if err != nil {
			return fmt.Errorf("%s: %w\nFix its repositories, or name another host of its kind with --reference-host",
				reference.Name, err)
		}
	}
	return nil
}

func (b *bundling) addFiles(ctx context.Context) error {
	work := map[string]func() error{}
	for i, inv := range b.versions {
		for _, h := range b.targets {
			for _, file := range slices.Concat(hostFiles(h, inv, 0 < i && i < len(b.versions)-1), networkFiles(h, inv)) {
				work[file.Key(h.Facts.Arch)] = func() error { return b.addFile(ctx, file, h.Facts.Arch) }
			}
			runtime := slices.Concat(b.standIns[h.Facts.Arch], runtimeFiles(h, b.versions[0], inv))
			if len(b.references) == 0 && containerd.Chosen(h, inv) == "" { // nobody has seen the hosts' repositories
				_, standIns := packagesFrom(bundle.Repository{}, h, inv, false)
				runtime = append(runtime, standIns...)
			}
			for _, file := range runtime {
				work[file.Key(h.Facts.Arch)] = func() error { return b.addRuntime(ctx, file, h.Facts.Arch) }
			}
		}
	}
	return inParallel(work)
}

func (b *bundling) addRuntime(ctx context.Context, file resource.Download, arch string) error {
	if err := b.addFile(ctx, file, arch); err != nil {
		return fmt.Errorf("%w\nName mirrors in downloads.containerd and downloads.runc, "+
			"or keep to a package by naming it in services.packages.associations.containerd.package_name", err)
	}
	return nil
}

func (b *bundling) addFile(ctx context.Context, file resource.Download, arch string) error {
	engine.Notice(ctx, "downloading %s", file.Shown(arch))
	// A program's digest in the inventory is of one version, and which one shows only in the run that uses the bundle.
	if len(b.versions) > 1 && slices.Contains(layout.Programs(), file.Path) && file.SHA256+file.SHA1 != "" {
		unpinned := file
		if unpinned.SHA256, unpinned.SHA1 = "", ""; unpinned.Collect(ctx, b.Writer, arch, b.client.Get) == nil {
			return nil
		}
	}
	return file.Collect(ctx, b.Writer, arch, b.client.Get)
}

func (b *bundling) addReleases(ctx context.Context) error {
	for _, inv := range b.versions {
		tags, err := b.askKubeadm(ctx, inv)
		if err != nil {
			return err
		}
		b.Releases = append(b.Releases, bundle.Release{Version: inv.Version, Tags: tags})
	}
	return nil
}

// askKubeadm runs a version's kubeadm on a reference host, since the operator's machine need not be Linux.
func (b *bundling) askKubeadm(ctx context.Context, inv *inventory.Cluster) (catalog.Tags, error) {
	tags, examined := catalog.TagsOf(inv.Version)
	for _, h := range b.references {
		program, _ := system.Thirdparty(h, inv, layout.Kubeadm)
		file, found := b.Files[program.Key(h.Facts.Arch)]
		if !found {
			continue
		}
		var output string
		err := resource.InScratch(ctx, h, func(folder string) error {
			err := h.Upload(ctx, remote.File{Path: folder + "/kubeadm", Mode: 0o700, Content: b.Read(file.Blob)})
			if err == nil {
				output, err = h.Query(ctx, remote.Command(folder+"/kubeadm",
					"config", "images", "list", "--kubernetes-version", inv.Version.String()))
			}
			return err
		})
		listed := map[string]string{}
		for _, image := range strings.Fields(output) {
			name, tag, _ := strings.Cut(path.Base(image), ":")
			listed[name] = tag
		}
		if err == nil && (listed["etcd"] == "" || listed["coredns"] == "" || listed["pause"] == "") {
			err = fmt.Errorf("it lists %q", strings.Fields(output))
		}
		if err != nil {
			return tags, fmt.Errorf("%s: asking kubeadm %s for its images: %w", h.Name, inv.Version, err)
		}
		return catalog.Tags{Etcd: listed["etcd"], CoreDNS: listed["coredns"], Pause: listed["pause"]}, nil
	}
	if !examined {
		engine.Warn(ctx, "with no host to run kubeadm %s on, "+
			"the tags of etcd, coredns and pause are a neighbouring patch's; "+
			"compare them with `kubeadm config images list`, and add any other with --image", inv.Version)
	}
	return tags, nil
}

func (b *bundling) addImages(ctx context.Context) error {
	work := map[string]func() error{}
	for _, inv := range b.versions {
		addons, err := b.addAddons(ctx, inv)
		if err != nil {
			return err
		}
		for _, h := range cluster.Filter(b.targets, func(h *host.Host) bool { return h.InKubernetes() }) {
			images := supply.Images(h, inv, kubeadmconfig.FromInventory(inv), b.Tags(inv.Version))
			for _, image := range slices.Concat(images, addons, b.OwnImages) {
				name, arch := containerd.FullName(image), h.Facts.Arch
				work[name+" "+arch] = func() error {
					engine.Notice(ctx, "pulling %s for %s", name, arch)
					return b.client.Image(ctx, b.Writer, name, arch)
				}
			}
		}
	}
	return inParallel(work)
}

// inParallel does all the work, and reports every failure.
func inParallel(work map[string]func() error) error {
	failures := make([]error, len(work))
	var group errgroup.Group
	group.SetLimit(parallelFetches)
	for i, key := range slices.Sorted(maps.Keys(work)) {
		group.Go(func() error {
			failures[i] = work[key]()
			return nil
		})
	}
	return errors.Join(group.Wait(), errors.Join(failures...))
}
