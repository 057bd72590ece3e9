package enrichment

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"installer/internal/catalog"
	"installer/internal/doc"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
	"installer/internal/policy"
)

// checkFlagRules finds flags that exclude or need each other, among all that a component gets on each control plane.
func (c checker) checkFlagRules() {
	minor := c.version.Minor
	if c.options.Passing || c.provisional() {
		minor = 0 // the file is not written for this version
	}
	for _, component := range kubeadmconfig.Components() {
		// A misspelt flag would also count as a missing one.
		if slices.ContainsFunc(flagSets(c.root, component), func(flags *doc.Node) bool { return c.invalid[flags] }) {
			continue
		}
		for _, node := range c.cluster.Nodes {
			if !node.Is(inventory.ControlPlane) {
				continue
			}
			flags := c.commandLine(node, component, minor)
			// Only the first fault is told, since mending it often removes the others.
			if fault := cmp.Or(brokenRule(component, flags, minor), c.anonymousTwice(node, flags)); fault != nil {
				c.refuseUnlessRescue(fault.at, "%s", fault.message)
				break
			}
		}
	}
}

// flagUse is a flag's name, or name=item for an item in its value.
type flagUse struct {
	text  string
	value *doc.Node
}

func (u flagUse) String() string {
	if u.value.Typed() {
		return "--" + u.text
	} else if u.value.Parent == nil {
		return "--" + u.text + " (which kubeadm sets)"
	}
	return "--" + u.text + " (which the installer sets)"
}

// commandLine returns a component's flags on a node: kubeadm's, those in extraArgs, and then those of the patches.
func (c checker) commandLine(node inventory.Node, component kubeadmconfig.Component, minor catalog.Minor) []flagUse {
	values, shared := map[string][]*doc.Node{}, c.extraArgs(component)
	add := func(name string, value *doc.Node) {
		name = catalog.FlagName(component.Name, name)
		if values[name] != nil && catalog.FlagTakesOneValue(component.Name, name) {
			values[name] = nil
		}
		values[name] = append(values[name], flagValues(value)...)
	}
	for _, flag := range catalog.KubeadmFlags(minor, component.Name, c.etcdTag()) {
		if shared.Get(flag.Name) == nil && shared.Get(flag.Unless) == nil {
			add(flag.Name, doc.New(flag.Value, ""))
		}
	}
	for name, value := range shared.Fields() {
		add(name, value)
	}
	for name := range kubeadmconfig.NodeFlags(c.cluster, node, component) {
		if value := c.flagOn(node, component, name); value != shared.Get(name) {
			add(name, value)
		}
	}
	var uses []flagUse
	for _, name := range slices.Sorted(maps.Keys(values)) {
		for _, value := range values[name] {
			if value.Text != "" {
				uses = append(uses, flagUse{name, value})
			}
			for item := range strings.SplitSeq(strings.ReplaceAll(value.Text, " ", ""), ",") {
				uses = append(uses, flagUse{name + "=" + strings.TrimPrefix(item, "kube:"), value})
			}
		}
	}
	return uses
}

// fits reports whether a use fits a rule's pattern, and what the star in that stands for.
func (u flagUse) fits(pattern string) (star string, ok bool) {
	before, after, open := strings.Cut(pattern, "*")
	if !open {
		return "", u.text == pattern
	}
	star, starts := strings.CutPrefix(u.text, before)
	star, ends := strings.CutSuffix(star, after)
	return star, starts && ends && star != "" && !strings.Contains(star, "=")
}

func findUse(flags []flagUse, pattern string) *flagUse {
	for _, use := range flags {
		if _, ok := use.fits(pattern); ok {
			return &use
		}
	}
	return nil
}

type flagFault struct {
	at      *doc.Node
	message string
}

func brokenRule(component kubeadmconfig.Component, flags []flagUse, minor catalog.Minor) *flagFault {
	for _, rule := range catalog.FlagRules(minor, component.Name) {
		for _, use := range flags {
			star, ok := use.fits(rule.When)
			if !ok || findUse(flags, rule.Unless) != nil {
				continue
			}
			filled := strings.NewReplacer("*", cmp.Or(star, "*")).Replace
			for _, pattern := range rule.Excludes {
				if other := findUse(flags, filled(pattern)); other != nil {
					return &flagFault{use.value, fmt.Sprintf("%s does not start with both %s and %s; %s",
						component.Name, use, other, cmp.Or(rule.Advice, "remove this flag"))}
				}
			}
			for _, pattern := range rule.Needs {
				if findUse(flags, filled(pattern)) == nil {
					return &flagFault{use.value,
						fmt.Sprintf("%s does not start with %s unless it also has --%s", component.Name, use, filled(pattern))}
				}
			}
		}
	}
	return nil
}

// anonymousTwice looks into the API server's authentication-config, if that is among the inventory's files.
func (c checker) anonymousTwice(node inventory.Node, flags []flagUse) *flagFault {
	config, anonymous := findUse(flags, "authentication-config"), findUse(flags, "anonymous-auth")
	if config == nil || anonymous == nil {
		return nil
	}
	onHost := cmp.Or(policy.Locate(policy.Volumes(c.cluster.Services.Kubeadm), config.value.Text), config.value.Text)
	for _, file := range c.cluster.Files {
		if file.Path != onHost || !file.Picks(node) {
			continue
		}
		source, _ := os.ReadFile(file.Source) // a missing one has its own message
		if content, _ := overlay.Parse(cmp.Or(file.Content, string(source))); content["anonymous"] != nil {
			return &flagFault{anonymous.value, "kube-apiserver does not start with both --anonymous-auth and " +
				"the key anonymous in the file of --authentication-config; remove one of them"}
		}
	}
	return nil
}
