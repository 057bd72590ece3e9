package system

import (
	"context"
	_ "embed"
	"fmt"
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/remote"
	"installer/internal/resource"
)

//go:embed selinux_mode.sh
var seLinuxModeScript string

const (
	seLinuxModule = layout.State + "/selinux/installer.cil"

	// The stock policy knows haproxy only in front of web servers, and keepalived not as its watcher.
	// A rule in an optional block is dropped where the policy lacks its types.
	balancerRules = `(optional installer_haproxy
  (allow haproxy_t port_type (tcp_socket (name_bind name_connect))))
(optional installer_keepalived
  (allow keepalived_t haproxy_t (unix_stream_socket (connectto)))
  (allow keepalived_t haproxy_var_run_t (sock_file (getattr open write))))
`
	loadModule = `
if [ -e "$1" ]; then semodule --install "$1"
elif semodule --list-modules | grep -qw '^installer'; then semodule --remove installer; fi`

	printMode = `
sed -n 's/^\(SELINUX\|SELINUXTYPE\)="\?\([a-z]*\).*/\1=\2/p' /etc/selinux/config
[ ! -e /sys/fs/selinux/enforce ] || echo "live=$(cat /sys/fs/selinux/enforce)"`
)

// seLinux keeps a policy module of our own, and the mode if the inventory names one. A mode that leaves it stays.
func seLinux(h *host.Host, inv *inventory.Cluster) engine.Action {
	settings := inv.Services.Security.SELinux
	var rules string
	if h.Facts.SELinuxConfig && settings.State != "disabled" && (h.Facts.SELinuxLoaded || settings.State != "") {
		if inv.HasHAProxy(h.Node) && len(inv.Nodes) > 0 {
			rules = balancerRules
		}
		for _, name := range settings.Permissive {
			rules += "(typepermissive " + name + ")\n"
		}
	}
	module := optional(h, "selinux", rules != "", func() engine.Action {
		var files []resource.File
		if rules != "" {
			files = append(files, resource.File{Path: seLinuxModule, Content: rules})
		}
		change := engine.Change{Kind: "policy", Name: "selinux", Summary: "reload"}
		return notifying(h, resource.NewFiles(h, "selinux", files...), change, func(ctx context.Context) error {
			if err := h.Do(ctx, remote.Script("semodule", loadModule, seLinuxModule)); err != nil {
				return fmt.Errorf("%w\ncheck that the host's policy has every type "+
					"in services.kernel_security.selinux.permissive", err)
			}
			return nil
		})
	})
	if !h.Facts.SELinuxConfig || settings.State+settings.Policy == "" {
		return module
	}
	return Series(module, seLinuxMode(h, settings))
}

func seLinuxMode(h *host.Host, settings inventory.SELinux) engine.Action {
	return resource.Probed(h.Probe(remote.Script("selinux", printMode)), func(output string) (changes []engine.Change) {
		found := map[string]string{}
		for _, line := range strings.Fields(output) {
			key, value, _ := strings.Cut(line, "=")
			found[key] = value
		}
		compare := func(name, before, after string) {
			if after != "" && before != after {
				changes = append(changes, engine.Change{Kind: "selinux", Name: name, Before: before, After: after})
			}
		}
		compare("state", found["SELINUX"], settings.State)
		compare("policy", found["SELINUXTYPE"], settings.Policy)
		if live := found["live"]; live != "" && settings.State != "" && (live == "1") != (settings.State == "enforcing") {
			changes = append(changes, engine.Change{Kind: "selinux", Name: "running mode", Summary: "set for " + settings.State})
		}
		return changes
	}, func(ctx context.Context, _ []engine.Change) error {
		output, err := h.Run(ctx, remote.Script("selinux", seLinuxModeScript, settings.State, settings.Policy))
		if output != "" {
			engine.Warn(ctx, "the change to SELinux is complete only after `installer reboot`")
		}
		return err
	})
}
