package phase

import (
	"context"
	"fmt"

	"installer/internal/cluster"
	"installer/internal/component/controlplane"
	"installer/internal/component/settings"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/policy"
	"installer/internal/resource"
	"installer/procedures/internal/observe"
)

// Encryption comes to a running cluster in three rounds: every API server gets the key for reading, along with its
// other settings; each then writes with it; and the Secrets are written again. It goes by the last two, and the key
// stays.

// secretsNote says in the cluster's record how all Secrets are stored. It is absent while they may be of both kinds.
const secretsNote = "secrets"

// Encryption has every API server write as the inventory says, and then writes each Secret again.
func Encryption(g *Graph, stored *engine.Step) {
	if !readsOurKey(g.Config) {
		return
	}
	writes := g.Inventory.Services.EncryptionAtRest
	s := &encryptionSwitch{Graph: g, writes: writes, form: "unencrypted"}
	if writes {
		s.form = "encrypted"
	}
	s.rewritten = g.Note(secretsNote) == s.form
	// With the members' settings kept, some API server may not have the key yet.
	action := g.holdBack(g.withNewSettings(s), false, func(engine.Change) bool { return writes })
	g.addLast("encryption at rest", action, stored).Under(g.rollout.ControlPlanes)
}

type encryptionSwitch struct {
	*Graph
	writes    bool
	form      string
	rewritten bool

	// Found by Check.
	behind []*host.Host
	file   policy.Encryption
}

func (s *encryptionSwitch) Check(ctx context.Context) (changes []engine.Change, err error) {
	files, key, err := readEncryption(ctx, s.ControlPlanes())
	if err != nil {
		return nil, err
	}
	s.file = withKey(files, key, s.writes)
	s.behind = cluster.Filter(s.ControlPlanes(), func(h *host.Host) bool {
		return files[h.Name].Key == "" || files[h.Name].Writes != s.writes
	})
	if len(s.behind) == 0 && s.rewritten {
		return nil, nil
	}
	encrypted := s.Note(secretsNote) == "encrypted"
	for _, h := range s.behind {
		encrypted = encrypted || files[h.Name].Writes
		changes = append(changes, engine.Change{
			Kind: "encryption", Name: h.Name, Summary: "write Secrets " + s.form, Restarts: []string{controlplane.APIServer},
		})
	}
	change := engine.Change{Kind: "Secrets", Name: "in all namespaces", Summary: "store again, " + s.form}
	if encrypted && !s.writes {
		change.Losses = []string{"services.encryption_at_rest is off, so every Secret is stored unencrypted again"}
	}
	if err := requireEveryControlPlane(s.Snapshot); err != nil {
		return nil, diag.Refuse("%w", err)
	}
	return append(changes, change), nil
}

func (s *encryptionSwitch) Apply(ctx context.Context, _ []engine.Change) error {
	client, err := s.API(ctx)
	if err != nil {
		return err
	}
	if err := requireReaders(ctx, s.ControlPlanes()); err != nil {
		return err
	}
	if err := settings.SetNote(ctx, client, secretsNote, ""); err != nil {
		return err
	}
	files := func(context.Context) ([]resource.File, error) {
		return []resource.File{encryptionFile(s.file)}, nil
	}
	for _, h := range s.behind {
		engine.Note(ctx, "switching the API server of %s", h.Name)
		if err := engine.Converge(ctx, staticPods(s.Graph, h, files)); err != nil {
			return fmt.Errorf("%s: %w", h.Name, err)
		}
	}
	if err := client.RewriteSecrets(ctx); err != nil {
		return err
	}
	s.rewritten = true
	return settings.SetNote(ctx, client, secretsNote, s.form)
}

// requireReaders makes sure that every API server names our file, whatever the node's own patches say.
func requireReaders(ctx context.Context, controlPlanes []*host.Host) error {
	return cluster.Each(ctx, controlPlanes, func(h *host.Host) error {
		manifests, err := controlplane.Live(ctx, h)
		if err == nil && manifests[controlplane.APIServer].Flag(policy.EncryptionFlag) != policy.EncryptionPath {
			return fmt.Errorf("the API server does not run with --%s=%s, so it could not read encrypted Secrets",
				policy.EncryptionFlag, policy.EncryptionPath)
		}
		return err
	})
}

func requireEveryControlPlane(seen *observe.Snapshot) error {
	missing := seen.AbsentControlPlanes()
	for _, node := range seen.Unlisted {
		if node.Is(inventory.ControlPlane) {
			missing = append(missing, node.Name)
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("switching encryption needs every control plane, and %s is out of reach; bring it back, "+
			"or remove it with `installer remove-node`", missing[0])
	}
	return nil
}
