package main

import "github.com/urfave/cli/v2"

// clusterCommands returns the commands that connect to hosts.
func clusterCommands() []*cli.Command { return nil }
