package main

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"installer/internal/component/userfiles"
	"installer/internal/diag"
	"installer/internal/inventory"
	"installer/internal/kubeconfig"
)

// checkLocalFiles refuses the files on this machine that would stop a command half way.
// A command that does not use them is not held up.
func checkLocalFiles(c *cli.Context, inv *inventory.Cluster) error {
	var faults []error
	preparesHosts := slices.Contains([]string{"check", "install", "plan", "apply", "restore"}, c.Command.Name)
	if preparesHosts {
		faults = append(faults, userfiles.CheckSources(inv))
	}
	balanced := slices.ContainsFunc(inv.Nodes, func(node inventory.Node) bool { return node.Is(inventory.Balancer) })
	if balanced && (preparesHosts || c.Command.Name == "remove-node") {
		faults = append(faults, checkConfigFile("haproxy", inv.Services.LoadBalancer.HAProxy.OwnConfig))
		if len(inv.VIPs) > 0 {
			faults = append(faults, checkConfigFile("keepalived", inv.Services.LoadBalancer.Keepalived.OwnConfig))
		}
	}
	if path := c.String("kubeconfig"); path != "" && c.Command.Name != "reset" { // reset only looks into it
		if err := kubeconfig.Usable(path); err != nil {
			faults = append(faults, fmt.Errorf("--kubeconfig: %w", err))
		}
	}
	if err := errors.Join(faults...); err != nil {
		return diag.Refuse("%w", err)
	}
	return nil
}

func checkConfigFile(service string, own inventory.OwnConfig) error {
	if own.Config != "" || own.ConfigFile == "" {
		return nil
	}
	content, err := os.ReadFile(own.ConfigFile)
	if err == nil && len(content) == 0 {
		err = fmt.Errorf("%s is empty", own.ConfigFile)
	}
	if err != nil {
		return fmt.Errorf("services.loadbalancer.%s.config_file: %w", service, err)
	}
	return nil
}
