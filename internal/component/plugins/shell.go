package plugins

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/remote"
)

//go:embed shell.sh
var shellScript string

// shellStep runs commands. Nothing tells whether they are due, so they run whenever the plugin's inputs have changed.
type shellStep struct {
	inventory.Shell
	// key is the step's place in the inventory.
	key string
}

func (s shellStep) anywhere() bool { return len(s.Groups)+len(s.Nodes) == 0 }

func (s shellStep) inputs(p *plugin) (any, error) {
	// The limit is left out, since a new one is no reason to run again. Records hold digests of exactly these fields.
	inputs := struct {
		inventory.Selector
		Commands []string                  `json:"command"`
		Sudo     bool                      `json:"sudo"`
		In       []inventory.ShellVariable `json:"in_vars"`
		Out      []inventory.ShellVariable `json:"out_vars"`
	}{s.Selector, s.Commands, s.Sudo, s.In, s.Out}
	if s.anywhere() {
		return inputs, nil
	}
	return []any{inputs, p.picked(s.Selector)}, nil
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
	if !c.changed || c.listing {
		return nil
	}
	return s.announce(c)
}

func (s shellStep) announce(c *comparison) error {
	if _, err := s.hosts(c.plugin); err != nil {
		return diag.Refuse("%w", err)
	}
	where := "a control plane"
	if !s.anywhere() {
		where = strings.Join(c.picked(s.Selector), ", ")
	}
	if where == "" { // its nodes have all been removed
		return nil
	}
	c.changes = append(c.changes, engine.Change{
		Op: c.ownOp(), Kind: "command", Name: s.title(), Summary: "run on " + where, Script: strings.Join(s.Commands,
			"\n"),
	})
	return nil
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
	job, err := r.job()
	if err != nil {
		return err
	}
	if err := r.save(ctx); err != nil {
		return err
	}
	for _, h := range hosts {
		output, err := runLogged(ctx, h, asJob(s.command(user(h, s.Sudo), r.set.variables(r.Name)), job))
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

// runLogged puts the end of what a step prints into the run's log, which masks its secrets.
func runLogged(ctx context.Context, h *host.Host, cmd remote.Cmd) (string, error) {
	var printed strings.Builder
	cmd.Stderr = &printed // shell.sh sends both outputs there, and keeps standard output for the variables
	variables, err := h.Run(ctx, cmd)
	text := printed.String()
	if len(text) >= remote.StderrLimit {
		_, text, _ = strings.Cut(text, "\n") // half a secret would not be masked
		text = "[earlier output is truncated]\n" + text
	}
	if text != "" {
		engine.Trace(ctx, fmt.Sprintf("output of `%s` on %s:\n%s", cmd, h.Name, text), 0, nil)
	}
	return variables, err
}

func (s shellStep) command(user string, saved map[string]string) remote.Cmd {
	args := []string{user}
	for _, variable := range s.Out {
		args = append(args, variable.Name)
	}
	limit := remote.Limit{Time: cmp.Or(s.Timeout, inventory.CommandTimeout), Key: s.key + ".timeout"}
	cmd := limit.Script("plugin", shellScript, args...)
	cmd.Name = s.title()
	cmd.Env = map[string]string{"INSTALLER_COMMANDS": "{ " + strings.Join(s.Commands, "\n} && { ") + "\n}"}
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
func asJob(cmd remote.Cmd, job string) remote.Cmd {
	cmd.Job = job
	cmd.Args[slices.Index(cmd.Args, "plugin")] += "-" + digestOf(cmd.Env)
	return cmd
}

// jobsOf starts the name of each version of a plugin's job.
func jobsOf(plugin string) string { return remote.PluginJobs + plugin + "@" }

// job is named after the inputs and limits, so that a later run can tell whether the user has corrected them since.
func (p *plugin) job() (string, error) {
	inputs, err := p.inputs()
	version := []any{inputs}
	for _, s := range p.Steps {
		version = append(version, s.Shell.Timeout, s.File.Timeout)
	}
	return jobsOf(p.Name) + digestOf(version...)[:16], err
}

// stopOutdatedJobs stops what an unfinished run of a plugin has left running, unless that is the job to spare.
// It goes to every host, since the correction may have moved the step, or taken it out.
func (s *Set) stopOutdatedJobs(ctx context.Context, plugin, spared string) error {
	if last := s.records[plugin]; last == nil || last.Inputs != "" {
		return nil
	}
	var hosts errgroup.Group
	for _, h := range s.Hosts {
		hosts.Go(func() error {
			// A host that has gone down since must not keep the plugin, which may be the network, from the others.
			err := h.Do(ctx, remote.StopJobs(jobsOf(plugin), spared))
			if err != nil && !errors.Is(err, remote.ErrUnreachable) {
				return fmt.Errorf("%s: %w", h.Name, err)
			}
			return nil
		})
	}
	return hosts.Wait()
}

// user returns whom a step acts as, which is empty for root.
func user(h *host.Host, sudo bool) string {
	if sudo || h.Username == "root" {
		return ""
	}
	return h.Username
}
