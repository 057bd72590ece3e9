package main

import (
	"context"
	"errors"
	"io"

	"github.com/urfave/cli/v2"

	"installer/enrichment"
	"installer/internal/airgap"
	"installer/internal/engine"
	"installer/internal/status"
	"installer/internal/support"
)

func statusCommand() *cli.Command {
	flags := append(connectionFlags(), formatFlag("text", "json", prometheusFormat))
	return newCommand("status", "show nodes, etcd, balancers, certificates and unfinished runs", showStatus, flags...)
}

const prometheusFormat = "prometheus"

func showStatus(c *cli.Context) error {
	return withSession(c, func(ctx context.Context, s *session) error {
		defer announce(ctx, examining)()
		found := status.Read(ctx, s.cluster)
		if c.String("o") == prometheusFormat && ctx.Err() == nil {
			return found.WritePrometheus(c.App.Writer)
		}
		return printResult(ctx, c, found)
	})
}

func checkCommand() *cli.Command {
	flags := append(connectionFlags(), outputFlag(),
		fileFlag("report", "also write versions, findings and logs to `FILE`, a .tar.gz with secrets masked", ""))
	return newCommand("check", "test the hosts and the cluster's health; exit with 1 if they are not healthy",
		checkCluster, flags...)
}

func checkCluster(c *cli.Context) error {
	if c.IsSet("report") {
		if err := support.CheckTarget(c.String("report")); err != nil {
			return err
		}
	}
	return withSession(c, func(ctx context.Context, s *session) error { return s.check(ctx) })
}

func (s *session) check(ctx context.Context) error {
	defer announce(ctx, examining)()
	verdict, err := status.Check(ctx, s.cluster)
	var findings any = verdict
	if err != nil {
		findings = map[string]string{"error": err.Error()}
	} else if err = printResult(ctx, s.cli, verdict); err == nil {
		err = airgap.Require(ctx, s.cluster)
	}
	if s.cli.IsSet("report") {
		err = errors.Join(err, s.writeReport(ctx, findings))
	}
	if err != nil || verdict.Healthy {
		return err
	}
	return exitFailed
}

func (s *session) writeReport(ctx context.Context, findings any) error {
	var options enrichment.Options
	if inv := s.cluster.Inventory; !inv.NamesVersion() {
		options.Version, options.Passing = &inv.Version, true
	}
	loaded, err := loadFiles(s.cli, options)
	if err != nil {
		return err
	}
	report := support.Report{
		Installer: version, Documents: map[string]any{"check.json": findings, "status.json": status.Read(ctx, s.cluster)},
		LogDir: logDir(s.cluster.Source), OwnLog: s.reporter.LogPath(), Redact: s.reporter.Redact,
	}
	if report.Inventory, err = loaded.YAML(); err != nil {
		return err
	}
	if err := report.Write(ctx, s.cli.String("report"), s.cluster); err != nil {
		return err
	}
	engine.Notice(ctx, "wrote %s; secrets are masked, but names and addresses are not, so read it before you share it",
		s.cli.String("report"))
	return nil
}

// result is what a command that changes nothing prints, as text or as JSON.
type result interface{ WriteText(io.Writer) error }

// printResult prints nothing after an interrupt, when every reading that was cut short would look like a fault.
func printResult(ctx context.Context, c *cli.Context, result result) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case wantsJSON(c):
		return printJSON(c, result)
	}
	return result.WriteText(c.App.Writer)
}
