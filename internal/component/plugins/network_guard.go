package plugins

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"

	"installer/internal/catalog"
	"installer/internal/diag"
	"installer/internal/kube"
	"installer/internal/kube/object"
	"installer/internal/overlay"
)

// GuardNetwork refuses a manifest of the pod network that would break the one that runs. It follows Prepare.
func (s *Set) GuardNetwork(ctx context.Context) error {
	if s.newCluster {
		return nil
	}
	for _, p := range s.plugins {
		for _, step := range p.steps {
			builtin, isManifest := step.(*manifestStep)
			if !p.Network || !isManifest || builtin.customize == nil {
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

func (p *plugin) guard(ctx context.Context, wanted object.Object) error {
	clash := builtins()[p.Name].clashes[wanted.Kind()]
	if wanted.Kind() != "DaemonSet" && clash == nil {
		return nil
	}
	if err := p.set.connect(ctx); err != nil {
		return err
	}
	ref, err := p.set.api.Locate(wanted, metav1.NamespaceDefault)
	if meta.IsNoMatchError(err) {
		return nil
	} else if err != nil {
		return err
	}
	all, err := p.set.api.At(ref).List(ctx, "")
	if err != nil {
		return err
	}
	var running object.Object
	var problems []error
	for _, live := range all {
		if live.Name() == ref.Name {
			running = live
		}
		if clash != nil {
			problems = append(problems, clash(wanted, live))
		}
	}
	if ref.Kind == "DaemonSet" {
		lapses, err := p.lapsingPolicies(ctx, wanted, running)
		if err != nil {
			return err
		}
		problems = append(append(problems, p.agentClash(wanted, running)), lapses...)
	}
	if err := errors.Join(problems...); err != nil {
		return diag.Refuse("plugins.%s: %w", p.Name, err)
	}
	return nil
}

// agentClash keeps a second agent from running beside an operator's, and a default version from replacing a later one.
func (p *plugin) agentClash(wanted, live object.Object) error {
	if live == nil && p.set.takingOver {
		return fmt.Errorf("the cluster runs it without the DaemonSet %s/%s, "+
			"so an operator or another manifest has installed it; remove this section to leave it as it is",
			wanted.Text("metadata", "namespace"), wanted.Name())
	}
	ours, theirs := agentVersion(wanted), agentVersion(live)
	if ours != nil && theirs != nil && ours.LessThan(theirs) && !p.set.inv.SetByUser["plugins."+p.Name+".version"] {
		return fmt.Errorf("the cluster runs v%s, which is later than v%s; set version to the one that you want", theirs, ours)
	}
	return nil
}

// lapsingPolicies finds the policies that the running agent enforces and the wanted one would pass over in silence.
func (p *plugin) lapsingPolicies(ctx context.Context, wanted, live object.Object) (lapses []error, err error) {
	versionOf := func(daemons object.Object, fallback string) string {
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
		all := p.set.api.At(object.Ref{Group: kind.Group, Version: kind.Version, Resource: kind.Resource})
		policies, err := all.List(ctx, "")
		if kube.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("listing %w", err)
		}
		var names []string
		for _, policy := range policies {
			names = append(names, policy.Name())
		}
		if len(names) > 0 {
			lapses = append(lapses, fmt.Errorf("%s would stop enforcing the cluster's %s objects (%s); "+
				"set version to %s to keep them, or rewrite them as GlobalNetworkPolicy, which both versions enforce, "+
				"and delete them", to, kind.Kind, strings.Join(names, ", "), from))
		}
	}
	return lapses, nil
}

// agentVersion returns nil for an image whose tag is no version.
func agentVersion(daemons object.Object) *version.Version {
	all := object.Items(podSpec(daemons), "containers")
	if len(all) == 0 {
		return nil
	}
	image, _, _ := strings.Cut(overlay.Get[string](all[0], "image"), "@")
	_, tag, _ := strings.Cut(path.Base(image), ":")
	parsed, _ := version.ParseGeneric(tag)
	return parsed
}
