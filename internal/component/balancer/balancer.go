// Package balancer runs haproxy in front of the API servers, and keepalived in front of haproxy.
package balancer

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/remote"
	"installer/internal/resource"
)

const (
	apiPort = 6443
	header  = "# Written by installer from cluster.yaml. Edits are undone by the next apply.\n"
)

// Packages returns what a host with haproxy needs from the host's repositories.
func Packages(h *host.Host, inv *inventory.Cluster) []string {
	packages := []string{"haproxy"}
	if len(vipsOf(h.Node, inv)) > 0 {
		packages = append(packages, "keepalived")
	}
	if !h.Facts.Has("curl") {
		packages = append(packages, "curl")
	}
	if h.Facts.System().MinimalCurl && !h.Facts.Has("curl-telnet") {
		packages = append(packages, "socat")
	}
	return packages
}

func unitOf(h *host.Host, program string) string { return h.Program(program).Service + ".service" }

func showUnit(h *host.Host, program string) remote.Cmd {
	return remote.Command("systemctl", "show", "--property=ActiveState,UnitFileState", unitOf(h, program))
}

// unitState is given the output of showUnit.
func unitState(shown string) (active, enabled bool) {
	return strings.Contains(shown, "ActiveState=active\n"), strings.Contains(shown, "UnitFileState=enabled\n")
}

func dropInOf(h *host.Host, program string) string {
	return "/etc/systemd/system/" + unitOf(h, program) + ".d/installer.conf"
}

// vipsOf returns the VIPs that a node may hold.
func vipsOf(node inventory.Node, inv *inventory.Cluster) []inventory.VIP {
	return slices.DeleteFunc(slices.Clone(inv.VIPs), func(vip inventory.VIP) bool {
		return !slices.ContainsFunc(vip.Hosts, func(h inventory.VIPHost) bool { return h.Name == node.Name })
	})
}

// configured is a service whose main file, spec.Edited[0], follows the inventory. Without keepUpdated,
// a file that is already inUse stays as it is.
func configured(h *host.Host, spec resource.Service, keepUpdated bool, inUse func(config string) bool) engine.Action {
	managed := resource.NewService(h, spec)
	if keepUpdated {
		return managed
	}
	present := h.Probe(host.Cat(spec.Edited[0].Path))
	spec.Edited, spec.Validate, spec.Healthy = nil, nil, nil
	kept := resource.NewService(h, spec)
	return resource.Later(func(ctx context.Context) (engine.Action, error) {
		config, err := present.Read(ctx)
		if inUse(config) {
			return kept, err
		}
		return managed, err
	})
}

// validator has a program check a configuration that is not yet in place. The file's name follows the arguments.
// Its objection is a refusal, unless it names one of the user's files, which the same run may be about to place.
func validator(h *host.Host, inv *inventory.Cluster, config string, program ...string) func(context.Context) error {
	return func(ctx context.Context) error {
		cmd := remote.Script("check", `
file=$(mktemp)
trap 'rm -f "$file"' EXIT
cat >"$file"
"$@" "$file" 2>&1`, program...)
		cmd.Stdin = []byte(config)
		_, err := h.Query(ctx, cmd)
		if _, objects := errors.AsType[*remote.ExitError](err); !objects {
			return err
		}
		err = fmt.Errorf("%s does not accept its new configuration: %w", program[0], err)
		if slices.ContainsFunc(inv.PathsOf(h.Node), func(path string) bool { return strings.Contains(err.Error(), path) }) {
			return err
		}
		return diag.Refuse("%w", err)
	}
}

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.:-]*$`)

// configText builds a configuration file. Neither program has quoting that holds everywhere,
// so a string that could be read as more than one word is refused.
type configText struct {
	text strings.Builder
	err  error
}

func (c *configText) line(format string, values ...any) {
	for _, value := range values {
		if word := fmt.Sprint(value); !plainWord.MatchString(word) && c.err == nil {
			c.err = fmt.Errorf("%q cannot follow %q: use letters, digits and _ . : -", word, strings.Fields(format)[0])
		}
	}
	fmt.Fprintf(&c.text, format+"\n", values...)
}

func (c *configText) result() (string, error) { return header + c.text.String(), c.err }
