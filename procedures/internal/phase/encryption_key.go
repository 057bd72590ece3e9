package phase

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"installer/internal/cluster"
	"installer/internal/component/controlplane"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/kubeadmconfig"
	"installer/internal/policy"
	"installer/internal/resource"
	"installer/internal/secret"
	"installer/procedures/internal/observe"
)

// readsOurKey reports whether the API servers read our encryption file.
func readsOurKey(config kubeadmconfig.Cluster) bool {
	return policy.Flag(config.Document, policy.EncryptionFlag) == policy.EncryptionPath
}

func encryptionFile(e policy.Encryption) resource.File {
	return resource.File{Path: policy.EncryptionPath, Content: e.Text(), Mode: 0o600, Secret: true}
}

// readEncryption returns each host's file, and the key that those who have one share.
func readEncryption(ctx context.Context, hosts []*host.Host) (map[string]policy.Encryption, secret.Value, error) {
	files, err := cluster.Gather(ctx, hosts, func(ctx context.Context, h *host.Host) (policy.Encryption, error) {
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
	for _, h := range hosts {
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
			a, b := holders[key][0], holders[other][0]
			return nil, "", fmt.Errorf("%s and %s have different keys in %s, and both are left alone; move the wrong one away",
				min(a, b), max(a, b), policy.EncryptionPath)
		}
	}
	return files, key, nil
}

// firstKey has a new cluster encrypt from its first Secret on. An interrupted install's key stays, as etcd's data does.
func firstKey(seen *observe.Snapshot, h *host.Host) engine.Action {
	if readsOurKey(seen.Config) {
		file := policy.Encryption{Key: policy.NewKey(), Writes: seen.Inventory.Services.EncryptionAtRest}
		return controlplane.Provide(h, policy.EncryptionPath, file.Text())
	}
	return resource.If(h.Facts.State.EtcdData, engine.Funcs{OnCheck: func(ctx context.Context) ([]engine.Change, error) {
		_, key, err := readEncryption(ctx, []*host.Host{h})
		if key != "" {
			err = errors.New("the interrupted install encrypted its Secrets; " +
				"finish it with services.encryption_at_rest on, or run `installer reset`")
		}
		return nil, err
	}})
}

// encryptionFor returns a member's file as it is, or one for reading if it has none. Members come here one at a time,
// so only the first makes a key.
func encryptionFor(ctx context.Context, seen *observe.Snapshot, h *host.Host) (policy.Encryption, error) {
	files, key, err := readEncryption(ctx, seen.ControlPlanes())
	switch {
	case err != nil || key != "":
	case seen.Live == nil || readsOurKey(seen.Live.Cluster):
		err = fmt.Errorf("no control plane that answers has %s, and a new key would not read the Secrets; "+
			"copy the file from a backup to one of them", policy.EncryptionPath)
	default:
		key, err = policy.NewKey(), requireEveryControlPlane(seen)
	}
	return withKey(files, key, files[h.Name].Writes), err
}

// withKey returns a file with a key, under the name and beside the second key that its holders have.
func withKey(files map[string]policy.Encryption, key secret.Value, writes bool) policy.Encryption {
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if file := files[name]; file.Key == key {
			file.Writes = writes
			return file
		}
	}
	return policy.Encryption{Key: key, Writes: writes}
}
