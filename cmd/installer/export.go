package main

import (
	"bytes"
	"fmt"

	"github.com/urfave/cli/v2"
	"sigs.k8s.io/yaml"

	"installer/internal/capi"
	"installer/internal/diag"
)

func exportCommand() *cli.Command {
	const reference = "as `GROUP/VERSION/KIND/NAME`"
	return &cli.Command{
		Name: "export", Usage: "print the inventory in another tool's form",
		Subcommands: []*cli.Command{newCommand("capi", "print Cluster API objects for the inventory", exportCAPI,
			configFlag(), formatFlag("yaml", "json"),
			textFlag("infrastructure", "the control planes' machine template, "+reference+" (required)", ""),
			textFlag("worker-infrastructure", "the workers' machine template, "+reference, "the control planes'"),
			textFlag("cluster-infrastructure", "the infrastructure cluster, "+reference, ""),
			&cli.StringFlag{Name: "api-version", Value: capi.V1beta2, Usage: "Cluster API's `VERSION`: v1beta2 or v1beta1"},
			textFlag("name", "the Cluster's `NAME`", "kubeadm's clusterName, else cluster_name"),
			&cli.StringFlag{Name: "namespace", Aliases: []string{"n"}, Usage: "the objects' `NAMESPACE`"},
		)},
	}
}

func exportCAPI(c *cli.Context) error {
	options, err := capiOptions(c)
	if err != nil {
		return err
	}
	loaded, err := loadInventory(c)
	if err != nil {
		return err
	}
	result, err := capi.Export(loaded.Cluster, options)
	if err != nil {
		return err
	}
	for _, note := range result.Notes {
		fmt.Fprintln(c.App.ErrWriter, note)
	}
	if wantsJSON(c) {
		return printJSON(c, map[string]any{"apiVersion": "v1", "kind": "List", "items": result.Objects})
	}
	var documents [][]byte
	for _, object := range result.Objects {
		text, err := yaml.Marshal(object)
		if err != nil {
			return err
		}
		documents = append(documents, text)
	}
	_, err = c.App.Writer.Write(bytes.Join(documents, []byte("---\n")))
	return err
}

func capiOptions(c *cli.Context) (options capi.Options, err error) {
	options = capi.Options{API: c.String("api-version"), Name: c.String("name"), Namespace: c.String("namespace")}
	if options.API != capi.V1beta1 && options.API != capi.V1beta2 {
		return options, diag.Refuse("--api-version takes %s or %s, not %q", capi.V1beta2, capi.V1beta1, options.API)
	}
	if !c.IsSet("infrastructure") {
		return options, diag.Refuse("name the control planes' machine template with --infrastructure GROUP/VERSION/KIND/NAME")
	}
	for flag, reference := range map[string]*capi.Reference{
		"infrastructure":         &options.ControlPlanes,
		"worker-infrastructure":  &options.Workers,
		"cluster-infrastructure": &options.Cluster,
	} {
		if !c.IsSet(flag) {
			continue
		}
		if *reference, err = capi.ParseReference(c.String(flag)); err != nil {
			return options, diag.Refuse("--%s: %w", flag, err)
		}
	}
	return options, nil
}
