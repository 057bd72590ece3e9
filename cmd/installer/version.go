package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/urfave/cli/v2"

	"installer/internal/catalog"
)

func init() {
	if info, ok := debug.ReadBuildInfo(); ok {
		version = versionOrCommit(version, info.Settings)
	}
}

// versionOrCommit returns the version that the linker set. Without one it returns the commit that Go recorded,
// in the form that git describe gives it.
func versionOrCommit(linked string, settings []debug.BuildSetting) string {
	values := map[string]string{}
	for _, setting := range settings {
		values[setting.Key] = setting.Value
	}
	switch commit := values["vcs.revision"]; {
	case linked != "dev" || commit == "":
		return linked
	case values["vcs.modified"] == "true":
		return fmt.Sprintf("%.7s-dirty", commit)
	default:
		return fmt.Sprintf("%.7s", commit)
	}
}

func versionCommand() *cli.Command {
	return newCommand("version", "print the installer's version and the Kubernetes versions that it knows",
		printVersion, outputFlag())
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
	oldest, newest := minors[0], minors[len(minors)-1]
	_, err := fmt.Fprintf(c.App.Writer, "installer %s %s\nKubernetes %s to %s\n", version, platform, oldest, newest)
	return err
}
