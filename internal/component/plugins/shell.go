package plugins

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/remote"
)

//go:embed shell.sh
var shellScript string

// shellStep runs commands. Nothing tells whether they are due, so they run whenever the plugin's inputs have changed.
type shellStep inventory.Shell

func (s shellStep) anywhere() bool { return len(s.Groups)+len(s.Nodes) == 0 }

func (s shellStep) inputs(p *plugin) (any, error) {
	if s.anywhere() {
		return s, nil
	}
	return []any{s, p.picked(s.Selector)}, nil
}

// picked returns the names of the inventory's nodes that a selector picks.
func (p *plugin) picked(selector inventory.Selector) (names []string) {
	for _, node := range p.set.inv.Nodes {
		if selector.Picks(node) {
			names = append(names, node.Name)
		}
	}
	return names
}

func (s shellStep) load(context.Context, *plugin) error { return nil }

func (s shellStep) preview(_ context.Context, c *comparison) error {
	if c.changed {
		s.announce(c)
	}
	return nil
}

func (s shellStep) announce(c *comparison) {
	where := "a control plane"
	if !s.anywhere() {
		where = strings.Join(c.picked(s.Selector), ", ")
	}
	c.add("command", s.title(), "run on "+where)
}

// title shows only the first word, since an argument may be secret.
func (s shellStep) title() string {
	program, _, _ := strings.Cut(strings.Join(strings.Fields(s.Commands[0]), " "), " ")
	program, _, _ = strings.Cut(program, "=")
	return program + " ..."
}

func (s shellStep) hosts(p *plugin) ([]*host.Host, error) {
	selector := s.Selector
	if s.anywhere() {
		selector.Groups = []inventory.Role{inventory.ControlPlane}
	}
	hosts := slices.DeleteFunc(slices.Clone(p.set.Hosts), func(h *host.Host) bool { return !selector.Picks(h.Node) })
	if s.anywhere() && len(hosts) > 0 {
		return hosts[:1], nil
	} else if wanted := p.picked(selector); len(hosts) < len(wanted) {
		return nil, fmt.Errorf("`%s` is for %s, and not all of them answer", s.title(), strings.Join(wanted, ", "))
	}
	return hosts, nil
}

func (s shellStep) apply(ctx context.Context, r *run) error {
	if !r.changed {
		return nil
	}
	hosts, err := s.hosts(r.plugin)
	if err != nil {
		return err
	}
	inputs, err := r.inputs()
	if err != nil {
		return err
	}
	if err := r.save(ctx); err != nil {
		return err
	}
	for _, h := range hosts {
		output, err := h.Run(ctx, asJob(s.command(user(h, s.Sudo), r.set.variables(r.Name)), r.Name, inputs))
		if err != nil {
			return fmt.Errorf("%s: %w", h.Name, err)
		}
		values := strings.Split(output, "\x00")
		if len(values) <= len(s.Out) {
			return fmt.Errorf("%s: `%s` exits before its variables can be saved", h.Name, s.title())
		}
		for i, variable := range s.Out {
			if r.stored.Variables == nil {
				r.stored.Variables = map[string]string{}
			}
			r.stored.Variables[cmp.Or(variable.SaveAs, variable.Name)] = values[i]
		}
	}
	return nil
}

func (s shellStep) command(user string, saved map[string]string) remote.Cmd {
	args := []string{user}
	for _, variable := range s.Out {
		args = append(args, variable.Name)
	}
	cmd := remote.Script("plugin", shellScript, args...)
	cmd.Name, cmd.Env = s.title(), map[string]string{"INSTALLER_COMMANDS": "{ " + strings.Join(s.Commands, "\n} && { ") + "\n}"}
	for _, variable := range s.In {
		value, given := variable.Value.(string)
		if !given {
			value = saved[variable.Name]
		}
		cmd.Env[variable.Name] = value
	}
	return cmd
}

// asJob makes a step outlive the connection. A job is known by its arguments, and the commands are not among them,
// so a digest takes the place of the script's name: no step gets the result of another, or of other inputs.
func asJob(cmd remote.Cmd, plugin, inputs string) remote.Cmd {
	cmd.Job = "plugin-" + plugin
	cmd.Args[slices.Index(cmd.Args, shellScript)+1] += "-" + digestOf(inputs, cmd.Env)
	return cmd
}

// user returns whom a step acts as, which is empty for root.
func user(h *host.Host, sudo bool) string {
	if sudo || h.Username == "root" {
		return ""
	}
	return h.Username
}
