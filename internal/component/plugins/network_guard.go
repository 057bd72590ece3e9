package plugins

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"installer/internal/catalog"
	"installer/internal/diag"
	"installer/internal/overlay"
)

// GuardNetwork refuses a manifest of the pod network that would break the one that runs. It follows Prepare.
func (s *Set) GuardNetwork(ctx context.Context) error {
	if s.founding {
		return nil
	}
	for _, p := range s.plugins {
		for _, step := range p.steps {
			builtin, isManifest := step.(*manifestStep)
			if !p.Network || !isManifest || builtin.tailor == nil {
				continue
			}
			for _, o := range builtin.objects { // there are none unless the inputs have changed
				if err := p.guard(ctx, o); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (p *plugin) guard(ctx context.Context, wanted object) error {
	if wanted.kind() != "DaemonSet" && wanted.kind() != "IPPool" {
		return nil
	}
	if err := p.set.connect(ctx); err != nil {
		return err
	}
	place, err := p.set.api.locate(wanted, metav1.NamespaceDefault)
	if meta.IsNoMatchError(err) {
		return nil
	} else if err != nil {
		return err
	}
	list, err := p.set.api.at(place).List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	var namesake object
	var faults []error
	for _, live := range list.Items {
		if live.GetName() == place.Name {
			namesake = live.Object
		}
		if place.Kind == "IPPool" {
			faults = append(faults, poolClash(wanted, live.Object))
		}
	}
	if place.Kind == "DaemonSet" {
		faults = append(faults, p.agentClash(wanted, namesake))
		lapses, err := p.lapsingPolicies(ctx, wanted, namesake)
		if err != nil {
			return err
		}
		faults = append(faults, lapses...)
	}
	if err := errors.Join(faults...); err != nil {
		return diag.Refuse("plugins.%s: %w", p.Name, err)
	}
	return nil
}

// agentClash keeps a second agent from running beside an operator's, and a default version from replacing a later one.
func (p *plugin) agentClash(wanted, live object) error {
	if live == nil && p.set.takingOver {
		return fmt.Errorf("the cluster runs it without the DaemonSet %s/%s, so an operator or another manifest has installed it; remove this section to leave it as it is",
			wanted.text("metadata", "namespace"), wanted.name())
	}
	ours, theirs := agentVersion(wanted), agentVersion(live)
	if ours != nil && theirs != nil && ours.LessThan(theirs) && !p.set.inv.SetByUser["plugins."+p.Name+".version"] {
		return fmt.Errorf("the cluster runs v%s, which is later than v%s; set version to the one that you want", theirs, ours)
	}
	return nil
}

// lapsingPolicies finds the policies that the running agent enforces and the wanted one would pass over in silence.
func (p *plugin) lapsingPolicies(ctx context.Context, wanted, live object) (lapses []error, err error) {
	versionOf := func(daemons object, fallback string) string {
		if tagged := agentVersion(daemons); tagged != nil {
			return "v" + tagged.String()
		}
		return fallback
	}
	from, to := versionOf(live, p.record().Version), versionOf(wanted, p.Version)
	entry, _ := catalog.BuiltinPlugin(p.Name)
	for _, kind := range entry.Policies {
		if !kind.Contains(from) || kind.Contains(to) {
			continue
		}
		policies, err := p.set.api.list(ctx, owned{Group: kind.Group, Version: kind.Version, Resource: kind.Resource})
		if err != nil {
			return nil, fmt.Errorf("listing %s: %w", kind.Resource, err)
		}
		var names []string
		for _, policy := range policies {
			names = append(names, policy.name())
		}
		if len(names) > 0 {
			lapses = append(lapses, fmt.Errorf("%s would stop enforcing the cluster's %s objects (%s); set version to %s to keep them, "+
				"or rewrite them as GlobalNetworkPolicy, which both versions enforce, and delete them",
				to, kind.Kind, strings.Join(names, ", "), from))
		}
	}
	return lapses, nil
}

// agentVersion returns nil for an image whose tag is no version.
func agentVersion(daemons object) *version.Version {
	all := items(daemons.pod(), "containers")
	if len(all) == 0 {
		return nil
	}
	image, _, _ := strings.Cut(overlay.Get[string](all[0], "image"), "@")
	_, tag, _ := strings.Cut(path.Base(image), ":")
	parsed, _ := version.ParseGeneric(tag)
	return parsed
}

// poolClash makes the checks of Calico's own API, which writing its custom resources goes around.
func poolClash(wanted, live object) error {
	ours, _ := netip.ParsePrefix(wanted.text("spec", "cidr"))
	theirs, _ := netip.ParsePrefix(live.text("spec", "cidr"))
	size := overlay.Get[int64](live, "spec", "blockSize")
	variables := "env.CALICO_IPV4POOL_"
	if theirs.Addr().Is6() {
		variables = "env.CALICO_IPV6POOL_"
	}
	switch same := wanted.name() == live.name(); {
	case !same && ours.Overlaps(theirs):
		return fmt.Errorf("its pool %s would overlap the cluster's IPPool %s; set install to false to leave Calico as it is", ours, live.name())
	case same && ours.Masked() != theirs.Masked():
		return fmt.Errorf("the IPPool %s is %s and cannot become %s; set %sCIDR to keep it", live.name(), theirs, ours, variables)
	case same && size != 0 && float64(size) != overlay.Get[float64](wanted, "spec", "blockSize"):
		return fmt.Errorf("the IPPool %s has blocks of /%d, which cannot change; set %sBLOCK_SIZE to %[2]d", live.name(), size, variables)
	}
	return nil
}
