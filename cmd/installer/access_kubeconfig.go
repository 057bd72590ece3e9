package main

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"installer/internal/cluster"
	"installer/internal/credentials"
	"installer/internal/diag"
)

func kubeconfigCommand() *cli.Command {
	return newCommand("kubeconfig", "print a kubeconfig: the administrator's, a named user's, or one for OIDC",
		printKubeconfig, append(connectionFlags(),
			textFlag("user", "issue a certificate that expires, for the user `NAME`", "the administrator"),
			listFlag("group", "put that user in `GROUP`", "none"),
			&cli.StringFlag{Name: "ttl", Value: "24h", Usage: "the certificate's life, a `DURATION` such as 8h or 30d"},
			boolFlag("oidc", "log in at the API server's OIDC provider, with kubelogin"),
			listFlag("oidc-scope", "also ask the provider for `SCOPE`", "none"),
		)...)
}

func printKubeconfig(c *cli.Context) error {
	login, err := chosenLogin(c)
	if err != nil {
		return err
	}
	return withSource(c, func(ctx context.Context, _ *session, source cluster.Source) error {
		defer announce(ctx, "reading from the control planes")()
		text, err := credentials.Kubeconfig(ctx, source, login)
		if err == nil {
			err = ctx.Err()
		}
		if err == nil {
			_, err = c.App.Writer.Write(text)
		}
		return err
	})
}

// chosenLogin goes by whether --user is there, so that an empty name never yields the administrator's kubeconfig.
func chosenLogin(c *cli.Context) (credentials.Login, error) {
	named, oidc := c.IsSet("user"), c.Bool("oidc")
	switch {
	case named && oidc:
		return nil, misuse(c, "pass --user or --oidc, not both")
	case !named && (c.IsSet("group") || c.IsSet("ttl")):
		return nil, misuse(c, "--group and --ttl need --user")
	case !oidc && c.IsSet("oidc-scope"):
		return nil, misuse(c, "--oidc-scope needs --oidc")
	case slices.Contains(c.StringSlice("oidc-scope"), ""):
		return nil, misuse(c, "--oidc-scope needs a scope")
	case oidc:
		return credentials.OIDC(c.StringSlice("oidc-scope")), nil
	case !named:
		return credentials.Admin, nil
	}
	ttl, err := parseTTL(c.String("ttl"))
	if err != nil {
		return nil, err
	}
	return credentials.Named(c.String("user"), c.StringSlice("group"), ttl)
}

// parseTTL reads a duration, or whole days.
func parseTTL(text string) (time.Duration, error) {
	duration := text
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		if days, err := strconv.ParseUint(number, 10, 32); err == nil {
			duration = strconv.FormatUint(24*days, 10) + "h"
		}
	}
	ttl, err := time.ParseDuration(duration)
	if err != nil || ttl < time.Second {
		return 0, diag.Refuse("--ttl takes a time such as 30m, 8h or 30d, not %q", text)
	}
	return ttl, nil
}
