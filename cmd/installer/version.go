package main

import (
	"fmt"
	"runtime"

	"github.com/urfave/cli/v2"

	"installer/internal/catalog"
)

func versionCommand() *cli.Command {
	return &cli.Command{Name: "version", Usage: "print the installer's version and the Kubernetes versions that it knows", Flags: []cli.Flag{outputFlag()}, Action: printVersion}
}

func printVersion(c *cli.Context) error {
	var minors []string
	for _, minor := range catalog.Minors() {
		minors = append(minors, minor.String())
	}
	platform := runtime.GOOS + "/" + runtime.GOARCH
	if wantsJSON(c) {
		return printJSON(c, map[string]any{"version": version, "platform": platform, "kubernetes": minors})
	}
	_, err := fmt.Fprintf(c.App.Writer, "installer %s %s\nKubernetes %s to %s\n", version, platform, minors[0], minors[len(minors)-1])
	return err
}
