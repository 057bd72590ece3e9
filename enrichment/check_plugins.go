package enrichment

import (
	"cmp"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"

	"installer/internal/catalog"
	"installer/internal/diag"
	"installer/internal/doc"
	"installer/internal/inventory"
	"installer/schema"
)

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
		for _, step := range steps.List() {
			for kind, body := range step.Fields() {
				plugin.Steps = append(plugin.Steps, c.pluginStep(name, kind, body))
			}
		}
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
	standIn := doc.New(map[string]any{"plugins": map[string]any{"own": map[string]any{"installation": map[string]any{}}}}, "")
	standIn.Get("plugins", "own", "installation").Set("procedures", steps)
	for _, problem := range schema.Validate(standIn) {
		if problem.Node != standIn && !c.refused[problem.Node] {
			c.report(problem)
		}
	}
}

func (c checker) checkOwnPlugin(name string, n *doc.Node) {
	hasSteps := len(n.Get("installation", "procedures").List()) > 0
	hint := diag.Suggest(name, schemaRule("plugins").Keys())
	switch {
	case c.flawed[n]:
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
		c.checkCommandTimeout(n.Get("timeout"), step.Shell.Timeout)
		c.checkPluginNodes(n.Get("nodes"))
		picked := slices.DeleteFunc(slices.Clone(c.cluster.Nodes), func(node inventory.Node) bool { return !step.Shell.Picks(node) })
		if len(step.Shell.Out) > 0 && len(step.Shell.Groups)+len(step.Shell.Nodes) > 0 && len(picked) != 1 && c.soundNodes {
			c.refuse(n.Get("out_vars"), "variables can be saved from one host only, and the step runs on %d", len(picked))
		}
	case "expect":
		n.Decode(&step.Expect)
		for _, expected := range n.Fields() {
			c.checkPatience(expected)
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
		c.warn(n, "%s steps are not supported, so install, apply and upgrade refuse this file; use a shell, manifest or helm step", kind)
	}
	return step
}

func (c checker) checkPatience(n *doc.Node) {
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
	case c.flawed[n]:
	case chart.Repository != "" && strings.Contains(chart.Path, "/"):
		c.refuse(n.Get("chart_path"), "with repository, this is only the chart's name")
	case versioned && chart.Version == "":
		c.refuse(n, `the key "version" is missing`)
	case versioned && !exactVersion.MatchString(chart.Version):
		c.refuse(n.Get("version"), "expected an exact version such as 1.2.3")
	case !versioned && chart.Version != "":
		c.refuse(n.Get("version"), "chart_path already says which version it is")
	case remote && !oci && chart.SHA256 == "":
		c.warn(n.Get("chart_path"), "without sha256, the download is not verified, and a new chart at the same URL is not noticed")
	}
}

func (c checker) checkPluginFile(n *doc.Node, file inventory.PluginFile) {
	if inventory.IsRemote(file.Source) {
		c.refuse(n.Get("source"), "expected a local file; a manifest step takes a URL")
	}
	c.checkPluginNodes(n.Get("destination_nodes"))
	c.checkPluginNodes(n.Get("apply_nodes"))
	c.checkCommandTimeout(n.Get("timeout"), file.Timeout)
	if !file.ApplyRequired {
		c.warn(n.Get("apply_command"), "it is not run, since apply_required is false")
	}
	if file.ApplyCommand == "" {
		for _, key := range []string{"apply_groups", "apply_nodes"} {
			c.warn(n.Get(key), "it has no effect without apply_command: the objects are applied once, through the API")
		}
	}
	if file.Render {
		c.cluster.Plugins.Scope = map[string]any{}
	}
}

func (c checker) checkPluginNodes(names *doc.Node) {
	for _, name := range names.List() {
		c.node(name)
	}
}

func (c checker) checkBuiltin(plugin inventory.Plugin, n *doc.Node, entry catalog.Plugin) {
	if !slices.ContainsFunc(plugin.Steps, func(step inventory.Step) bool { return step.Kind == "builtin" }) {
		c.warn(n.Get("installation", "procedures"), "these steps replace %s's own; add the item '<<': merge to keep those", plugin.Name)
	}
	if entry.Chart != "" {
		c.checkSource(n.Get("source"), "http", "https", "oci")
	} else {
		c.checkPinned(n, n.Get("version"))
	}
	switch plugin.Name {
	case "calico":
		c.checkCalico(n)
	case "metallb":
		c.checkMetalLB(n)
	case "metrics-server":
		c.checkMetricsServer(n)
	case "nginx-ingress-controller":
		if certificate := n.Get("controller", "ssl", "default-certificate"); len(certificate.Keys()) > 1 {
			c.refuse(certificate, "give either data or paths")
		}
	case "envoy-gateway":
		c.checkEnvoy(n)
	}
}

// checkPinned only warns, so that the file can still be shown, and used for commands that run no plugin.
func (c checker) checkPinned(holder, version *doc.Node) {
	if c.checkSource(holder.Get("source"), "http", "https") && holder.Get("sha256") == nil {
		c.warn(version, "no digest is pinned for this version, so it cannot be installed until you set %s.sha256 or remove the version", holder.Path())
	}
}

func (c checker) checkCalico(n *doc.Node) {
	calico := c.cluster.Plugins.Calico
	if calico.APIServer.Enabled {
		c.checkPinned(n.Get("apiserver"), n.Get("version"))
	}
	c.checkPatience(n.Get("apiserver", "expect", "apiservice"))
	c.warn(n.Get("flexvol"), "it has no effect: Calico's manifest no longer has this container")
	for _, peer := range n.Get("globalBgpPeers").List() {
		if _, err := netip.ParseAddr(peer.Get("ip").String()); err != nil {
			c.refuse(peer.Get("ip"), "expected an IP address")
		}
	}
	for _, value := range n.Get("env").Fields() {
		if value.Is(doc.List) {
			c.refuse(value, "expected text, or a map such as fieldRef")
		} else if strings.HasSuffix(value.Key, "_AUTODETECTION_METHOD") && value.Text == "first-found" && len(c.cluster.VIPs) > 0 {
			c.warn(value, "first-found can pick a virtual address; without this key, Calico takes the node's internal_address")
		}
	}
	reflects := func(node inventory.Node) bool { return node.Labels["route-reflector"] == "True" }
	if !calico.FullMesh && len(calico.Peers) == 0 && !slices.ContainsFunc(c.cluster.Nodes, reflects) {
		c.warn(n.Get("fullmesh"), "no node has the label route-reflector: True and there are no globalBgpPeers, so the nodes learn no routes over BGP")
	}
	if backend := n.Get("env", "CALICO_NETWORKING_BACKEND"); backend.String() == "vxlan" && (calico.Mode != "vxlan" || calico.WantsBGP()) {
		c.warn(backend, "this turns BGP off, which another setting needs: mode, fullmesh, announceServices, defaultAsNumber or globalBgpPeers")
	}
}

// checkMetricsServer looks at a list of flags that takes the place of ours.
func (c checker) checkMetricsServer(n *doc.Node) {
	args := n.Get("values", "args")
	settles := func(flag string) bool {
		return strings.HasPrefix(flag, "--kubelet-insecure-tls") || strings.HasPrefix(flag, "--kubelet-certificate-authority")
	}
	flags := slices.Concat(args.Strings(), n.Get("values", "defaultArgs").Strings())
	if !slices.ContainsFunc(flags, settles) && !c.flag(c.service("kubeadm_kubelet", "serverTLSBootstrap")) {
		c.warn(args, "the kubelets sign their own certificates, so there will be no metrics; "+
			"add --kubelet-insecure-tls, or set services.kubeadm_kubelet.serverTLSBootstrap to true")
	}
}

func (c checker) checkEnvoy(n *doc.Node) {
	c.warn(n.Get("crReleaseName"), "it has no effect: the Gateway is not a Helm release")
	c.warn(n.Get("kubectlRegistry"), "it has no effect: no kubectl image is used")
	if pair := c.cluster.Plugins.Envoy.Gateway.Certificate; (pair.Cert == "") != (pair.Key == "") {
		c.refuse(n.Get("externalGateway", "certificate"), "give both cert and key, or neither")
	}
	level := n.Get("crValuesOverride")
	for _, known := range [][]string{{"gatewayClasses"}, {"external"}, {"envoyDeployment"}, {"nodeSelector", "tolerations", "resources"}} {
		for key, value := range level.Fields() {
			if !slices.Contains(known, key) {
				c.warn(value, "it has no effect; here, only %s can be set", strings.Join(known, ", "))
			}
		}
		level = level.Get(known[0])
	}
}
