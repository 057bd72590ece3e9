package enrichment

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

	"installer/internal/diag"
	"installer/internal/doc"
	"installer/internal/inventory"
	"installer/schema"
)

func (c checker) pluginSteps(plugin string, list *doc.Node) (steps []inventory.Step) {
	for _, step := range list.List() {
		for kind, body := range step.Fields() {
			steps = append(steps, c.pluginStep(plugin, kind, body))
		}
	}
	return steps
}

// checkPlugins also lists the plugins that are to be installed.
func (c checker) checkPlugins() {
	plugins, network := &c.cluster.Plugins, ""
	for name, n := range c.plugin().Fields() {
		entry, builtin := c.builtinPlugin(name)
		steps, install := n.Get("installation", "procedures"), n.Get("install")
		if builtin && steps.Typed() {
			c.validateBuiltinSteps(steps)
		} else if !builtin {
			c.checkOwnPlugin(name, n)
		}
		if !c.flag(install) {
			if builtin && n.Typed() && !install.Typed() {
				c.warn(n, "this section has no effect without install: true")
			}
			continue
		}
		if entry.Network && network != "" {
			c.refuse(install, "%s is already the pod network, and a cluster has only one", network)
		} else if entry.Network {
			network = name
		}
		plugin := inventory.Plugin{Name: name, Network: entry.Network}
		n.Get("installation").Decode(&plugin.Installation)
		if plugin.Timeout == 0 && n.Get("installation", "timeout").Typed() {
			c.refuse(n.Get("installation", "timeout"), "must be longer than zero; wait: false turns waiting off")
		}
		plugin.Steps = c.pluginSteps(name, steps)
		if name == "routed" {
			plugin.Wait = true
		} else if builtin {
			plugin.Version = n.Get("version").String()
			c.checkBuiltin(plugin, n, entry)
			if entry.IsRetired(plugin.Version) {
				c.warn(install, "%s", entry.Retired)
			}
		}
		plugins.Enabled = append(plugins.Enabled, plugin)
	}
	c.plugin().Walk(c.checkLostZero)
	slices.SortFunc(plugins.Enabled, func(a, b inventory.Plugin) int {
		return cmp.Or(cmp.Compare(a.Priority, b.Priority), cmp.Compare(a.Name, b.Name))
	})
	if plugins.Scope != nil && c.problems.Err() == nil {
		view, _ := c.view(c.root, false)
		plugins.Scope, _ = view.(map[string]any)
		plugins.Scope["env"] = c.options.Env
	}
}

var lostZero = regexp.MustCompile(`^[1-9]\d*\.\d+0$`)

// checkLostZero warns of a version such as 1.30 where no schema says whether text is meant, as in a chart's values.
func (c checker) checkLostZero(n *doc.Node) {
	if n.Is(doc.Float) && lostZero.MatchString(n.Text) {
		c.warn(n, "this is read as the number %v; put it in quotes if it is a version", n.Value())
	}
}

// validateBuiltinSteps judges a built-in plugin's steps as those of one of the user's own.
func (c checker) validateBuiltinSteps(steps *doc.Node) {
	plugin := doc.New(map[string]any{"installation": map[string]any{}}, "")
	plugin.Get("installation").Set("procedures", steps)
	for _, problem := range validateAsOwnPlugin(plugin) {
		if !c.refused[problem.Node] {
			c.report(problem)
		}
	}
}

// validateAsOwnPlugin checks a section against the schema of a user's own plugin, whatever its name.
func validateAsOwnPlugin(plugin *doc.Node) []schema.Problem {
	root := doc.New(map[string]any{"plugins": map[string]any{}}, "")
	root.Get("plugins").Set("own", plugin)
	return slices.DeleteFunc(schema.Validate(root), func(problem schema.Problem) bool { return problem.Node == root })
}

func (c checker) checkOwnPlugin(name string, n *doc.Node) {
	hasSteps := len(n.Get("installation", "procedures").List()) > 0
	hint := diag.Suggest(name, schemaRule("plugins").Keys())
	switch {
	case c.invalid[n]:
	case !hasSteps && c.flag(n.Get("install")):
		c.refuseKey(n, "this is not a built-in plugin, and it has no installation.procedures%s", hint)
	case !hasSteps && hint != "":
		c.warn(n, "this is not a built-in plugin%s", hint)
	case hasSteps && !n.Get("install").Typed():
		c.warn(n, "it is not installed without install: true")
	}
}

func (c checker) pluginStep(plugin, kind string, n *doc.Node) inventory.Step {
	step := inventory.Step{Kind: kind}
	switch kind {
	case "manifest":
		n.Decode(&step.Manifest)
		switch {
		case (step.Manifest.Source == "") == (step.Manifest.Content == ""):
			c.refuse(n, "give either source or content")
		case step.Manifest.Source == "":
			c.refuse(n.Get("sha256"), "a digest goes with source, not with content")
		case c.checkSource(n.Get("source"), "http", "https") && step.Manifest.SHA256 == "":
			c.refuse(n.Get("source"), "a manifest that is downloaded needs its sha256")
		}
	case "helm":
		n.Decode(&step.Helm)
		c.checkChart(n, step.Helm)
	case "template", "config":
		n.Decode(&step.File)
		c.checkPluginFile(n, step.File)
	case "shell":
		n.Decode(&step.Shell)
		c.checkShellStep(n, step.Shell)
	case "expect":
		n.Decode(&step.Expect)
		for _, expected := range n.Fields() {
			c.checkRetries(expected)
		}
	case "thirdparty":
		if thirdparties := c.service("thirdparties"); thirdparties.Get(n.Text) == nil {
			c.refuse(n, "services.thirdparties has no %s%s", n.Text, diag.Suggest(n.Text, thirdparties.Keys()))
		}
	case "builtin":
		if _, builtin := c.builtinPlugin(plugin); !builtin || n.Text != plugin {
			c.refuse(n, "only a built-in plugin can have this step, and only with its own name")
		}
	case "python", "ansible":
		c.warn(n, "%s steps are not supported, so install, apply and upgrade refuse this file; "+
			"use a shell, manifest or helm step", kind)
	}
	return step
}

func (c checker) checkShellStep(n *doc.Node, step inventory.Shell) {
	c.checkCommandTimeout(n.Get("timeout"), step.Timeout)
	c.checkRemovableNames(n, "nodes[]")
	picked := slices.DeleteFunc(slices.Clone(c.cluster.Nodes), func(node inventory.Node) bool { return !step.Picks(node) })
	if len(step.Out) > 0 && len(step.Groups)+len(step.Nodes) > 0 && len(picked) != 1 && c.validNodes {
		c.refuse(n.Get("out_vars"), "variables can be saved from one host only, and the step runs on %d", len(picked))
	}
}

func (c checker) checkRetries(n *doc.Node) {
	if n.Get("retries") == nil {
		c.warn(n.Get("timeout"), "it has no effect without retries: the wait's limit is the two multiplied")
	}
}

// checkSource reports whether a source is a URL, and refuses other schemes than those given.
func (c checker) checkSource(n *doc.Node, schemes ...string) bool {
	scheme, _, remote := strings.Cut(n.String(), "://")
	if remote && !slices.Contains(schemes, scheme) {
		c.refuse(n, "expected a local path or a URL that starts with %s://", strings.Join(schemes, ":// or "))
	}
	return remote
}

var exactVersion = regexp.MustCompile(`^v?\d+\.\d+\.\d+([-+][0-9A-Za-z.+-]+)?$`)

func (c checker) checkChart(n *doc.Node, chart inventory.Chart) {
	remote, oci := c.checkSource(n.Get("chart_path"), "http", "https", "oci"), strings.HasPrefix(chart.Path, "oci://")
	versioned := chart.Repository != "" || oci && !strings.ContainsAny(path.Base(chart.Path), ":@")
	switch {
	case c.invalid[n]:
	case chart.Repository != "" && strings.Contains(chart.Path, "/"):
		c.refuse(n.Get("chart_path"), "with repository, this is only the chart's name")
	case versioned && chart.Version == "":
		c.refuse(n, `the key "version" is missing`)
	case versioned && !exactVersion.MatchString(chart.Version):
		c.refuse(n.Get("version"), "expected an exact version such as 1.2.3")
	case !versioned && chart.Version != "":
		c.refuse(n.Get("version"), "chart_path already says which version it is")
	case remote && !oci && chart.SHA256 == "":
		c.warn(n.Get("chart_path"),
			"without sha256, the download is not verified, and a new chart at the same URL is not noticed")
	}
}

func (c checker) checkPluginFile(n *doc.Node, file inventory.PluginFile) {
	if inventory.IsRemote(file.Source) {
		c.refuse(n.Get("source"), "expected a local file; a manifest step takes a URL")
	}
	c.checkRemovableNames(n, "destination_nodes|apply_nodes[]")
	c.checkCommandTimeout(n.Get("timeout"), file.Timeout)
	if !file.ApplyRequired {
		c.warn(n.Get("apply_command"), "it is not run, since apply_required is false")
	}
	if file.ApplyCommand == "" {
		for _, unused := range n.Select("apply_groups|apply_nodes") {
			c.warn(unused, "it has no effect without apply_command: the objects are applied once, through the API")
		}
	}
	if file.Render {
		c.cluster.Plugins.Scope = map[string]any{}
	}
}

// withOwnMetalLB has such a section judged by the rules for a plugin of the user's own.
func (e *enricher) withOwnMetalLB(problems []schema.Problem) []schema.Problem {
	own := e.ownMetalLB()
	if own == nil {
		return problems
	}
	inside := func(problem schema.Problem) bool {
		n := problem.Node
		for n != nil && n != own {
			n = n.Parent
		}
		return n != nil
	}
	return append(slices.DeleteFunc(problems, inside), validateAsOwnPlugin(own)...)
}
