// Command installer turns a cluster.yaml and bare Linux hosts into a Kubernetes cluster, and keeps it upgraded.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/urfave/cli/v2"

	"installer/internal/diag"
)

// version is set by the linker.
var version = "dev"

// exitCode is an error that ends the program with that code and no message.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

const (
	exitFailed  exitCode = 1
	exitRefused exitCode = 2
)

func main() {
	os.Exit(run(os.Args, os.Stdout, os.Stderr))
}

func run(args []string, stdout, stderr io.Writer) int {
	app := newApp()
	app.Writer, app.ErrWriter = stdout, stderr
	err := app.Run(flagsFirst(app, args))

	var code exitCode
	var problems diag.List
	switch {
	case err == nil:
		return 0
	case errors.As(err, &code):
		return int(code)
	case errors.As(err, &problems):
		fmt.Fprintln(stderr, err)
	default:
		fmt.Fprintln(stderr, "installer:", err)
	}
	if diag.IsRefusal(err) {
		return int(exitRefused)
	}
	return int(exitFailed)
}

func newApp() *cli.App {
	others := []*cli.Command{federationCommand(), exportCommand(), versionCommand()}
	app := &cli.App{
		Name:                      "installer",
		HelpName:                  "installer",
		Usage:                     "install and upgrade Kubernetes on your own hosts, over SSH",
		Version:                   version,
		Flags:                     []cli.Flag{configFlag()},
		Commands:                  slices.Concat(inventoryCommands(), clusterCommands(), others, completionCommands()),
		HideHelpCommand:           true,
		DisableSliceFlagSeparator: true,
		OnUsageError:              usageError,
		ExitErrHandler:            func(*cli.Context, error) {}, // the default one exits before deferred calls run
	}
	app.Action = needCommand(app.Commands)
	guard(app.Commands)
	return app
}
