package main

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/urfave/cli/v2"

	"installer/enrichment"
	"installer/internal/diag"
	"installer/internal/doc"
	"installer/schema"
)

// inventoryCommands returns the commands that work on the file alone, with no network.
func inventoryCommands() []*cli.Command {
	return []*cli.Command{
		newCommand("init", "write a starter cluster.yaml, and its schema beside it", initInventory,
			configFlag(), outputFlag()),
		newCommand("schema", "print the JSON schema of cluster.yaml", printSchema, formatFlag("json")),
		newCommand("validate", "report every problem in the inventory", validateInventory, configFlag(), outputFlag()),
		newCommand("config", "print the inventory with its defaults filled in and its secrets masked", printConfig,
			configFlag(), formatFlag("yaml", "json")),
		withArguments("PATH", newCommand("explain", "say what a key means and where its value came from", explainPath,
			configFlag(), outputFlag())),
	}
}

func printSchema(c *cli.Context) error {
	text, err := schema.JSON()
	if err == nil {
		_, err = c.App.Writer.Write(text)
	}
	return err
}

func validateInventory(c *cli.Context) error {
	loaded, err := loadInventoryWith(c, enrichment.Options{LocalFiles: true})
	report := struct {
		Valid    bool      `json:"valid"`
		Problems diag.List `json:"problems"`
	}{err == nil, diag.List{}}
	if err == nil {
		report.Problems = append(report.Problems, loaded.Warnings...)
	} else if !errors.As(err, &report.Problems) {
		report.Problems = diag.List{{File: inventoryPath(c), Message: err.Error()}}
		if unread, ok := errors.AsType[*fs.PathError](err); ok {
			report.Problems[0].File = unread.Path
		}
	}
	if wantsJSON(c) {
		return errors.Join(err, printJSON(c, report))
	}
	if err == nil {
		var names []string
		for _, source := range loaded.Cluster.Sources {
			names = append(names, source.Name)
		}
		_, err = fmt.Fprintf(c.App.Writer, "%s is valid: cluster %s, Kubernetes %s, nodes: %d\n",
			strings.Join(names, " + "), loaded.Cluster.Name, loaded.Cluster.Version, len(loaded.Cluster.Nodes))
	}
	return err
}

func printConfig(c *cli.Context) error {
	loaded, err := loadInventory(c)
	if err != nil {
		return err
	}
	encode := loaded.YAML
	if wantsJSON(c) {
		encode = loaded.JSON
	}
	text, err := encode()
	if err == nil {
		_, err = c.App.Writer.Write(text)
	}
	return err
}

func explainPath(c *cli.Context) error {
	if c.NArg() != 1 {
		return diag.Refuse("explain takes one path, such as services.kubeadm.featureGates or nodes[0].username")
	}
	loaded, err := loadInventory(c)
	if err != nil {
		return err
	}
	explanation, err := loaded.Explain(c.Args().First())
	if err != nil {
		return err
	}
	if wantsJSON(c) {
		return printJSON(c, explanation)
	}
	var out bytes.Buffer
	if explanation.Description != "" {
		fmt.Fprintf(&out, "# %s\n", explanation.Description)
	}
	if len(explanation.Values) == 0 {
		fmt.Fprintf(&out, "%s is not set\n", explanation.Path)
	}
	for _, origin := range explanation.Values {
		value, err := doc.New(origin.Value, "").YAML()
		if err != nil {
			return err
		}
		fmt.Fprintf(&out, "%s: %s    %s\n", origin.Path, value, describeOrigin(origin))
	}
	_, err = out.WriteTo(c.App.Writer)
	return err
}

func describeOrigin(origin enrichment.Origin) string {
	var parts []string
	if origin.File != "" {
		parts = append(parts, fmt.Sprintf("set at %s:%d:%d", origin.File, origin.Line, origin.Column))
	}
	if origin.Template != "" {
		parts = append(parts, fmt.Sprintf("by the template %q", origin.Template))
	}
	if origin.Reason != "" {
		parts = append(parts, origin.Reason)
	}
	return strings.Join(parts, ", ")
}
