package balancer

import (
	"context"
	"errors"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/jinja"
	"installer/internal/layout"
	"installer/internal/resource"
)

// Members are the nodes that a haproxy is to forward to.
type Members struct {
	ControlPlanes []inventory.Node
	// Workers are those after the run, and WorkersBefore those that the cluster has now, with any node that leaves.
	// They tell which backends of somebody else's file are the workers'. Without them, none is.
	Workers, WorkersBefore []inventory.Node
}

// takeover is a program whose configuration may be another tool's. Such a service gets no file of ours, and keeps
// all that the inventory does not contradict.
type takeover struct {
	host    *host.Host
	program string
	own     inventory.OwnConfig
	scope   func() (jinja.Scope, error)
	// inService tells a configuration that somebody relies on from the package's sample.
	inService func(config string) bool
	// amend returns the service with the files that must change.
	amend func(ctx context.Context, config string) (spec resource.Service, remarks []string, err error)
	// admit, if set, may refuse whatever would be done.
	admit func(context.Context, standing) error
}

// standing is what a host has of a program.
type standing struct {
	config string
	// foreign says that config stays another tool's, and supplied that the inventory has a whole file.
	foreign, supplied bool
}

// survey returns what reads the program's standing.
func (t takeover) survey() func(context.Context) (standing, error) {
	h, program := t.host, t.host.Program(t.program)
	probes := []*host.Probe{h.Probe(host.Cat(program.Config)), h.Probe(host.Cat(layout.Owned + "/" + program.Service))}
	return func(ctx context.Context) (standing, error) {
		texts, err := h.ReadAll(ctx, probes...)
		if err != nil {
			return standing{}, err
		}
		config, managed := texts[0], texts[1] != ""
		supplied, unreadable := suppliedConfig(t.own, t.scope)
		found := standing{config: config, supplied: supplied != ""}
		if managed || config == "" || strings.HasPrefix(config, header) || !t.inService(config) ||
			t.own.KeepConfigsUpdated && (unreadable != nil || found.supplied && !sameWords(supplied, config)) {
			return found, nil
		}
		shown, err := h.Query(ctx, showUnit(h, t.program))
		active, enabled := unitState(shown)
		found.foreign = active || enabled
		return found, err
	}
}

// or returns what keeps the service: ours, unless the configuration is another tool's.
func (t takeover) or(ours engine.Action) engine.Action {
	h, program, survey := t.host, t.host.Program(t.program), t.survey()
	var told sync.Once
	return resource.Later(func(ctx context.Context) (engine.Action, error) {
		found, err := survey(ctx)
		if err == nil && t.admit != nil {
			err = t.admit(ctx, found)
		}
		if err != nil || !found.foreign {
			return ours, err
		}
		var spec resource.Service
		var remarks []string
		if t.own.KeepConfigsUpdated && !found.supplied {
			spec, remarks, err = t.amend(ctx, found.config)
		}
		told.Do(func() {
			for _, remark := range remarks {
				engine.Warn(ctx, "%s is another tool's: %s", program.Config, remark)
			}
		})
		spec.Unit, spec.Reload, spec.OnlyEdits = program.Service, true, true
		return resource.NewService(h, spec), err
	})
}

// sameWords compares two files but for their comments and spacing.
func sameWords(a, b string) bool {
	said := func(text string) []*line {
		return slices.DeleteFunc(newDraft(text, "#").lines, func(l *line) bool { return len(l.words) == 0 })
	}
	return slices.EqualFunc(said(a), said(b), func(a, b *line) bool { return slices.Equal(a.words, b.words) })
}

// amendFile adds a file to a service if it has changed, and has a program check it.
func amendFile(
	ctx context.Context, spec *resource.Service, h *host.Host, path, before, after string,
	check func(context.Context) error,
) error {
	if after == before {
		return nil
	}
	file, err := resource.Amended(ctx, h, path, after)
	file.Secret = loginLine.MatchString(before) || strings.Contains(before+after, "auth_pass")
	earlier := spec.Validate
	spec.Edited, spec.Validate = append(spec.Edited, file), func(ctx context.Context) error {
		if earlier != nil {
			return errors.Join(earlier(ctx), check(ctx))
		}
		return check(ctx)
	}
	return err
}

// AnyHAProxy is HAProxy for a host where another tool may have configured it.
func AnyHAProxy(h *host.Host, inv *inventory.Cluster, members Members, ready Probe) engine.Action {
	return haproxyTakeover(h, inv, members, ready).or(HAProxy(h, inv, members.ControlPlanes, ready))
}

// ForeignHAProxy is AnyHAProxy, but leaves a haproxy of ours alone.
func ForeignHAProxy(h *host.Host, inv *inventory.Cluster, members Members, ready Probe) engine.Action {
	return haproxyTakeover(h, inv, members, ready).or(engine.Sequence{})
}

// heldPorts are those on which haproxy listens, by whichever file.
func heldPorts(h *host.Host) map[int]bool {
	ports := map[int]bool{}
	for _, l := range h.Facts.Listeners {
		if l.Process == "haproxy" {
			ports[int(l.Address.Port())] = true
		}
	}
	return ports
}

func haproxyTakeover(h *host.Host, inv *inventory.Cluster, members Members, ready Probe) takeover {
	haproxy, settings := h.Program("haproxy"), ownUse(h.Node, inv).Services.LoadBalancer.HAProxy
	amend := func(ctx context.Context, config string) (spec resource.Service, remarks []string, err error) {
		if inv.HasLocalProxy(h.Node) {
			return spec, nil, diag.Refuse("the mode node-local needs this host's haproxy, and %s is another tool's; "+
				"move that service elsewhere, and delete the file", haproxy.Config)
		}
		paths := &apiPaths{host: h, inv: inv, ready: ready}
		spec.Guard, spec.Healthy = paths.recordWorking, paths.await
		edit := func(path, before string, inv *inventory.Cluster) error {
			var unresolved error
			editor := haproxyEditor{
				haproxyFile: parseHAProxy(before), node: h.Node, inv: inv, members: members, held: heldPorts(h),
				resolve: func(name string) []netip.Addr {
					addresses, err := h.Resolve(ctx, name)
					unresolved = errors.Join(unresolved, err)
					return addresses
				},
			}
			if err := editor.edit(); err != nil {
				return diag.Refuse("%s: %w", path, err)
			} else if unresolved != nil {
				return unresolved
			}
			remarks = append(remarks, editor.remarks...)
			after := editor.String()
			return amendFile(ctx, &spec, h, path, before, after, validator(h, inv, after, haproxy.Executable, "-c", "-f"))
		}
		if err := edit(haproxy.Config, config, inv); err != nil || !settings.MaintenanceMode {
			return spec, remarks, err
		}
		second, err := h.ReadFile(ctx, settings.MaintenanceConfig)
		if err != nil || second == "" {
			return spec, append(remarks, "no maintenance configuration is written beside it"), err
		}
		err = edit(settings.MaintenanceConfig, second, duringMaintenance(inv))
		return spec, slices.Compact(remarks), err
	}
	return takeover{
		host: h, program: "haproxy", own: settings.OwnConfig, amend: amend,
		scope: func() (jinja.Scope, error) { return haproxyScope(h.Node, inv, members.ControlPlanes) },
		inService: func(config string) bool {
			file := parseHAProxy(config)
			return heldPorts(h)[apiPort] || len(file.listeners(apiPort)) > 0 || Runs(h) && !file.isSample()
		},
	}
}

// AnyKeepalived is Keepalived for a host where another tool may have configured it. balancers are all that answer.
func AnyKeepalived(h *host.Host, inv *inventory.Cluster, balancers []*host.Host) engine.Action {
	if len(vipsOf(h.Node, inv)) == 0 {
		return Keepalived(h, inv)
	}
	t := keepalivedTakeover(h, inv)
	t.admit = func(ctx context.Context, found standing) error { return admitToVIPs(ctx, h, found, inv, balancers) }
	return t.or(Keepalived(h, inv))
}

func keepalivedTakeover(h *host.Host, inv *inventory.Cluster) takeover {
	keepalived := h.Program("keepalived")
	amend := func(ctx context.Context, config string) (spec resource.Service, _ []string, _ error) {
		editor := keepalivedEditor{keepalivedFile: parseKeepalived(config), host: h, inv: inv}
		if err := editor.edit(); err != nil {
			return spec, nil, diag.Refuse("%s: %w", keepalived.Config, err)
		}
		spec.Healthy = keepalivedRuns(h)
		after := editor.String()
		err := amendFile(ctx, &spec, h, keepalived.Config, config, after,
			validator(h, inv, after, keepalived.Executable, "--config-test", "--use-file"))
		return spec, editor.remarks, err
	}
	return takeover{
		host: h, program: "keepalived", own: inv.Services.LoadBalancer.Keepalived.OwnConfig, amend: amend,
		scope:     func() (jinja.Scope, error) { return keepalivedScope(h, inv) },
		inService: func(config string) bool { return !parseKeepalived(config).isSample() },
	}
}
