package main

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"installer/enrichment"
	"installer/internal/diag"
	"installer/internal/inventory"
	"installer/internal/report"
)

// textFlag returns a flag with a value. The help shows unset, if there is one, as its default.
func textFlag(name, usage, unset string) cli.Flag {
	return &cli.StringFlag{Name: name, Usage: usage, DefaultText: unset}
}

// fileFlag is textFlag for a path.
func fileFlag(name, usage, unset string) cli.Flag {
	return &cli.StringFlag{Name: name, Usage: usage, DefaultText: unset, TakesFile: true}
}

// listFlag is textFlag for a flag that may be repeated.
func listFlag(name, usage, unset string) cli.Flag {
	return &cli.StringSliceFlag{Name: name, Usage: usage, DefaultText: unset}
}

func boolFlag(name, usage string) cli.Flag { return &cli.BoolFlag{Name: name, Usage: usage} }

// configFlag is -c FILE, which may be repeated. Read it with inventoryPath or loadFiles.
func configFlag() cli.Flag {
	return &cli.StringSliceFlag{
		Name: "config", Aliases: []string{"c"}, Value: cli.NewStringSlice("cluster.yaml"), TakesFile: true, KeepSpace: true,
		Usage: "the inventory `FILE`, or - for standard input; several merge in order",
	}
}

// inventoryPath is the file beside which logs, snapshots and the kubeconfig are kept.
func inventoryPath(c *cli.Context) string { return enrichment.Home(readConfig(c).files) }

// configFiles is what -c names, and what its templates have read.
type configFiles struct {
	files   []inventory.Source
	err     error
	secrets enrichment.SecretFiles
}

// readConfig reads the files once, since a pipe has nothing the second time,
// and since an edit must not reach a run that has begun.
func readConfig(c *cli.Context) *configFiles {
	config, isRead := c.App.Metadata["config"].(*configFiles)
	if !isRead {
		config = &configFiles{}
		config.files, config.err = enrichment.Read(c.StringSlice("config"), c.App.Reader)
		c.App.Metadata["config"] = config
	}
	return config
}

// loadFiles loads what -c names.
func loadFiles(c *cli.Context, options enrichment.Options) (*enrichment.Loaded, error) {
	config := readConfig(c)
	if config.err != nil {
		return nil, config.err
	}
	options.SecretFiles = &config.secrets
	return enrichment.Merge(config.files, options)
}

// nodesFlag limits a run to some nodes. loadSource reads it.
func nodesFlag() cli.Flag {
	return listFlag("nodes", "only the nodes of `SELECTOR`: names, globs, roles and pools, with commas", "all")
}

// stopFlag is --stop-after, which takes one of some parts.
func stopFlag(parts []string) cli.Flag {
	choices := strings.Join(parts, ", ")
	return &cli.StringFlag{
		Name: "stop-after", Usage: "end the run after this `PART`: " + choices,
		Action: func(_ *cli.Context, part string) error {
			if !slices.Contains(parts, part) {
				return diag.Refuse("--stop-after takes one of %s, not %q", choices, part)
			}
			return nil
		},
	}
}

const ignoreBudgets = "ignore-disruption-budgets"

// budgetsFlag is for the commands that drain. loadSource reads it.
func budgetsFlag() cli.Flag {
	return boolFlag(ignoreBudgets, "delete the pods that a disruption budget holds once a drain has stalled for a minute")
}

const allowLoss = "allow-data-loss"

// lossFlag is for the commands that can destroy what nothing brings back. loadSource reads it.
func lossFlag() cli.Flag {
	return boolFlag(allowLoss, "go ahead although the plan lists a loss of data")
}

// outputFlag is -o text|json. Read it with wantsJSON.
func outputFlag() cli.Flag { return formatFlag("text", "json") }

func formatFlag(formats ...string) cli.Flag {
	choices := strings.Join(formats, " or ")
	return &cli.StringFlag{
		Name: "output", Aliases: []string{"o"}, Value: formats[0], Usage: "the `FORMAT` of the result: " + choices,
		Action: func(_ *cli.Context, format string) error {
			if !slices.Contains(formats, format) {
				return diag.Refuse("-o takes %s, not %q", choices, format)
			}
			return nil
		},
	}
}

// withArchiveFlag makes --output name an archive, which leaves the format only its short name.
func withArchiveFlag(flags []cli.Flag, usage string) []cli.Flag {
	for _, flag := range flags {
		if format, ok := flag.(*cli.StringFlag); ok && format.Name == "output" {
			format.Name, format.Aliases = "o", nil
		}
	}
	return append(flags, fileFlag("output", usage, ""))
}

func wantsJSON(c *cli.Context) bool { return c.String("o") == "json" }

// printJSON writes a command's result to standard output.
func printJSON(c *cli.Context, result any) error {
	return report.JSON(c.App.Writer, result)
}

// loadInventory loads the files that -c names, and prints their warnings to standard error.
func loadInventory(c *cli.Context) (*enrichment.Loaded, error) {
	return loadInventoryWith(c, enrichment.Options{})
}

// fixedDay stands in for today's date in tests, which set it with the linker's -X.
var fixedDay string

func today() time.Time {
	if day, err := time.Parse(time.DateOnly, fixedDay); err == nil {
		return day
	}
	return time.Now()
}

func loadInventoryWith(c *cli.Context, options enrichment.Options) (*enrichment.Loaded, error) {
	options.Today = today()
	loaded, err := loadFiles(c, options)
	if errors.Is(err, fs.ErrNotExist) && !c.IsSet("config") {
		return nil, fmt.Errorf("%w; name one with -c FILE, or start one with `installer init`", err)
	} else if err != nil {
		return nil, err
	}
	if !loaded.Cluster.Provisional {
		printWarnings(c, loaded)
	}
	return loaded, nil
}

func printWarnings(c *cli.Context, loaded *enrichment.Loaded) {
	for _, warning := range loaded.Warnings {
		fmt.Fprintln(c.App.ErrWriter, warning)
	}
}
