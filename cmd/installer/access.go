package main

import "github.com/urfave/cli/v2"

// accessCommands returns the commands that lend the operator our access to the hosts and the API.
func accessCommands() []*cli.Command { return nil }
