package phase

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"installer/internal/cluster"
	"installer/internal/component/access"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/kube"
	"installer/internal/operation"
	"installer/internal/pki"
	"installer/internal/resource"
	"installer/internal/rollout"
	"installer/internal/secretfile"
)

// RestartPods replaces the pods that may have read the old CA or an old token, and never read it again.
// A pod that no controller brings back can keep running, since its token can be replaced under it.
func RestartPods(r *Rotation) {
	spec := kube.Restart{
		Drain: rollout.DrainOf(r.Cluster, ""), Before: r.Journal.PodsBefore,
		Spare: r.Keys.Kind == pki.ServiceAccountKey, Daemons: r.rollout.Workers.Size,
	}
	r.then("the time", quietTask("record", func(ctx context.Context) error {
		if !spec.Before.IsZero() {
			return nil
		}
		const margin = 3 * time.Second // for the kubelets' caches, and a creation time that is in whole seconds
		spec.Before = time.Now().Add(r.ControlPlanes()[0].Facts.ClockAhead + margin)
		if err := pause(ctx, margin+time.Second); err != nil {
			return err
		}
		return operation.UpdateRotation(ctx, r.Cluster, func(journal *operation.Rotation) {
			journal.PodsBefore = spec.Before
		})
	}, nil))
	forecast := func(ctx context.Context) (changes []engine.Change, err error) {
		client, err := r.API(ctx)
		if err != nil {
			return nil, err
		}
		found, err := client.ForecastRestart(ctx, spec)
		if err != nil || len(found.Pods) == 0 {
			return nil, err
		} else if len(found.Stalls) > 0 && !r.IgnoreBudgets {
			return nil, diag.Refuse("%s\n--ignore-disruption-budgets deletes such pods all the same",
				strings.Join(found.Stalls, "\n"))
		}
		return []engine.Change{{
			Kind: "pods", Name: "that have a token or the CA", Losses: found.Losses,
			Summary: fmt.Sprintf("evict %d within their budgets, one of each workload at a time", len(found.Pods)),
		}}, nil
	}
	r.then("pods", engine.Funcs{OnCheck: forecast, OnApply: func(ctx context.Context, _ []engine.Change) error {
		return r.WithAPI(ctx, func(client *kube.Client) error { return client.RestartPods(ctx, spec) })
	}}).Forecast = forecast
}

func pause(ctx context.Context, span time.Duration) error {
	select {
	case <-time.After(span):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// ReissueTokenSecrets replaces the tokens that nothing else ever would, and their copies on this machine.
func ReissueTokenSecrets(r *Rotation) {
	r.then("token Secrets", &engine.Task{
		Change: engine.Change{Kind: "Secrets", Name: "of service accounts' tokens", Summary: "reissue; copies stop working"},
		Do: func(ctx context.Context) error {
			return engine.Await(ctx, "the token Secrets", 5*time.Minute, func(ctx context.Context) error {
				return r.WithAPI(ctx, func(client *kube.Client) error { return client.ReissueTokens(ctx, r.Keys.SignedAnew) })
			})
		},
	})
	if accounts := r.Inventory.RBAC.Accounts; len(accounts) > 0 && r.Live.Note(accessNote) != "" {
		file := TokensFile(r.Cluster)
		r.then("accounts", access.Tokens(r.API, accounts, file, secretfile.Draft)).
			Foreseeing(engine.Change{Kind: "file", Name: file, Summary: "write the new tokens"})
	}
}

// rereadTime is how long Kubernetes's client libraries keep a token before they read its file again.
const rereadTime = 65 * time.Second

// RenewPodTokens restarts each kubelet that still has a pod with an old token, which makes it ask for new ones.
func RenewPodTokens(r *Rotation) {
	change := engine.Change{
		Kind: "tokens", Name: "of the pods that stay", Summary: "renew, if there are any", Restarts: []string{"kubelet"},
	}
	r.roll("tokens", r.rollout.ByZone(cluster.Members(r.Nodes())), change, func(h *host.Host) engine.Action {
		renewed := func(ctx context.Context) error {
			old, err := r.Keys.OldTokens(ctx, h)
			if len(old) > 0 {
				return errors.New(old[0] + " has an old one")
			}
			return err
		}
		due := func(ctx context.Context) (bool, error) {
			old, err := r.Keys.OldTokens(ctx, h)
			return len(old) > 0, err
		}
		return resource.When(due, change, func(ctx context.Context) error {
			if err := r.restartKubelet(ctx, h, nil); err != nil {
				return err
			}
			return engine.Await(ctx, "the pods' new tokens", 3*time.Minute, renewed)
		})
	})
	r.then("pods that stay", engine.Wait("tokens", func(ctx context.Context) error {
		return r.WithAPI(ctx, func(client *kube.Client) error {
			found, err := client.ForecastRestart(ctx, kube.Restart{Spare: true})
			if err != nil || len(found.Spared) == 0 {
				return err
			}
			engine.Warn(ctx, "%d pods that would not come back, such as %s/%s, have new tokens but were not restarted; "+
				"restart any that reads its token only once", len(found.Spared), found.Spared[0].Namespace, found.Spared[0].Name)
			return pause(ctx, rereadTime)
		})
	}))
}
