package procedures

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"installer/internal/cluster"
	"installer/internal/component/controlplane"
	"installer/internal/component/settings"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/policy"
	"installer/internal/resource"
	"installer/internal/secret"
)

// Encryption comes to a running cluster in three rounds: every API server gets the key for reading, along with its other
// settings; each then writes with it; and the Secrets are written again. It goes by the last two, and the key stays.

// secretsNote says in the cluster's record how all Secrets are stored. It is absent while they may be of both kinds.
const secretsNote = "secrets"

// hasKey reports whether the API servers read our encryption file.
func (p *convergence) hasKey() bool {
	return policy.Flag(p.config.Document, policy.EncryptionFlag) == policy.EncryptionPath
}

func encryptionFile(e policy.Encryption) resource.File {
	return resource.File{Path: policy.EncryptionPath, Content: e.Text(), Mode: 0o600, Secret: true}
}

// readEncryption returns each host's file, and the key that those who have one share.
func readEncryption(ctx context.Context, planes []*host.Host) (map[string]policy.Encryption, secret.Value, error) {
	files, err := cluster.Gather(ctx, planes, func(ctx context.Context, h *host.Host) (policy.Encryption, error) {
		text, err := h.ReadFile(ctx, policy.EncryptionPath)
		if err != nil {
			return policy.Encryption{}, err
		}
		return policy.ParseEncryption(text)
	})
	if err != nil {
		return nil, "", err
	}
	var key secret.Value
	holders, writes := map[secret.Value][]string{}, false
	for _, h := range planes {
		if file := files[h.Name]; file.Key != "" {
			holders[file.Key], writes = append(holders[file.Key], h.Name), writes || file.Writes
		}
	}
	for _, other := range slices.Sorted(maps.Keys(holders)) {
		if len(holders[other]) > len(holders[key]) {
			key = other
		}
	}
	// No API server is told to write before all share one key. So while none does, any of them will serve.
	for other := range holders {
		if writes && other != key {
			names := []string{holders[key][0], holders[other][0]}
			return nil, "", fmt.Errorf("%s and %s have different keys in %s, and both are left alone; move the wrong one away",
				slices.Min(names), slices.Max(names), policy.EncryptionPath)
		}
	}
	return files, key, nil
}

// firstKey has a new cluster encrypt from its first Secret on. The key of an interrupted install stays, as etcd's data does.
func (p *convergence) firstKey(h *host.Host) engine.Action {
	if p.hasKey() {
		return controlplane.Provide(h, policy.EncryptionPath, policy.Encryption{Key: policy.NewKey(), Writes: p.Inventory.Services.EncryptionAtRest}.Text())
	}
	return resource.If(h.Facts.State.EtcdData, engine.Funcs{OnCheck: func(ctx context.Context) ([]engine.Change, error) {
		_, key, err := readEncryption(ctx, []*host.Host{h})
		if key != "" {
			err = errors.New("the interrupted install encrypted its Secrets; finish it with services.encryption_at_rest on, or run `installer reset`")
		}
		return nil, err
	}})
}

// encryptionFor returns a member's file as it is, or one for reading if it has none. Members come here one at a time,
// so only the first makes a key.
func (p *convergence) encryptionFor(ctx context.Context, h *host.Host) (policy.Encryption, error) {
	files, key, err := readEncryption(ctx, p.ControlPlanes())
	switch {
	case err != nil:
	case key != "":
	case p.live == nil || policy.Flag(p.live.Cluster.Document, policy.EncryptionFlag) == policy.EncryptionPath:
		err = fmt.Errorf("no control plane that answers has %s, and a new key would not read the Secrets; copy the file from a backup to one of them", policy.EncryptionPath)
	default:
		key, err = policy.NewKey(), p.requireEveryPlane()
	}
	return policy.Encryption{Key: key, Writes: files[h.Name].Writes}, err
}

func (p *convergence) requireEveryPlane() error {
	missing := slices.Clone(p.strays)
	for _, absent := range p.Absent {
		missing = append(missing, absent.Node)
	}
	if i := slices.IndexFunc(missing, func(node inventory.Node) bool { return node.Is(inventory.ControlPlane) }); i >= 0 {
		return fmt.Errorf("switching encryption needs every control plane, and %s is out of reach; bring it back, or remove it with `installer remove-node`", missing[i].Name)
	}
	return nil
}

// switchEncryption has every API server write as the inventory says, and then writes each Secret again.
func (p *convergence) switchEncryption() engine.Action {
	writes := p.Inventory.Services.EncryptionAtRest
	form := map[bool]string{true: "encrypted", false: "unencrypted"}[writes]
	rewritten := p.noted(secretsNote) == form
	var behind []*host.Host
	var key secret.Value

	check := func(ctx context.Context) (changes []engine.Change, err error) {
		if p.held.Load() { // some API server may not have the key yet
			return nil, nil
		}
		var files map[string]policy.Encryption
		if files, key, err = readEncryption(ctx, p.ControlPlanes()); err != nil {
			return nil, err
		}
		behind = cluster.Filter(p.ControlPlanes(), func(h *host.Host) bool { return files[h.Name].Key == "" || files[h.Name].Writes != writes })
		for _, h := range behind {
			changes = append(changes, engine.Change{Kind: "encryption", Name: h.Name, Summary: "write Secrets " + form, Restarts: []string{controlplane.APIServer}})
		}
		if len(behind) > 0 || !rewritten {
			change := engine.Change{Kind: "Secrets", Name: "in all namespaces", Summary: "store again, " + form}
			if !writes && (p.noted(secretsNote) == "encrypted" || slices.ContainsFunc(behind, func(h *host.Host) bool { return files[h.Name].Writes })) {
				change.Losses = []string{"services.encryption_at_rest is off, so every Secret is stored unencrypted again"}
			}
			changes = append(changes, change)
			if err := p.requireEveryPlane(); err != nil {
				return nil, diag.Refuse("%w", err)
			}
		}
		return changes, nil
	}
	apply := func(ctx context.Context, client *kube.Client) error {
		if err := p.requireReaders(ctx); err != nil {
			return err
		}
		if err := settings.SetNote(ctx, client, secretsNote, ""); err != nil {
			return err
		}
		for _, h := range behind {
			engine.Note(ctx, "switching the API server of %s", h.Name)
			file := encryptionFile(policy.Encryption{Key: key, Writes: writes})
			if err := engine.Converge(ctx, p.pods(h, func(context.Context) ([]resource.File, error) { return []resource.File{file}, nil })); err != nil {
				return fmt.Errorf("%s: %w", h.Name, err)
			}
		}
		if err := client.RewriteSecrets(ctx); err != nil {
			return err
		}
		rewritten = true
		return settings.SetNote(ctx, client, secretsNote, form)
	}
	action := engine.Funcs{OnCheck: check, OnApply: func(ctx context.Context, _ []engine.Change) error {
		return withAPI(ctx, p.Cluster, func(client *kube.Client) error { return apply(ctx, client) })
	}}
	return p.holdBack(action, false, func(engine.Change) bool { return writes })
}

// requireReaders makes sure that every API server names our file, whatever the node's own patches say.
func (p *convergence) requireReaders(ctx context.Context) error {
	return cluster.Each(ctx, p.ControlPlanes(), func(h *host.Host) error {
		manifests, err := controlplane.Live(ctx, h)
		if err == nil && manifests[controlplane.APIServer].Flag(policy.EncryptionFlag) != policy.EncryptionPath {
			return fmt.Errorf("the API server does not run with --%s=%s, so it could not read encrypted Secrets", policy.EncryptionFlag, policy.EncryptionPath)
		}
		return err
	})
}
