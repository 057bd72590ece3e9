package keys

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"

	"installer/internal/component/controlplane"
	"installer/internal/component/etcd"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/pki"
	"installer/internal/policy"
)

// encryption has a whole file with one key as its private half.
const encryption = "encryption"

// NewEncryptionKey makes a successor for the key to the Secrets.
func NewEncryptionKey(ctx context.Context, h *host.Host) (*Rotation, error) {
	manifests, err := controlplane.Live(ctx, h)
	if err != nil {
		return nil, err
	}
	switch file := manifests[controlplane.APIServer].Flag(policy.EncryptionFlag); file {
	case policy.EncryptionPath:
	case "":
		return nil, diag.Refuse("Secrets are not encrypted on %s, so there is no key to rotate; "+
			"set services.encryption_at_rest and run `installer apply`", h.Name)
	default:
		return nil, diag.Refuse("the API server on %s takes its keys from %s, which is yours to rotate", h.Name, file)
	}
	text, err := h.ReadFile(ctx, policy.EncryptionPath)
	if err != nil {
		return nil, err
	}
	found, err := policy.ParseEncryption(text)
	if err != nil || found.Key == "" {
		return nil, diag.Refuse("%s: %w", h.Name, cmp.Or(err, errors.New(policy.EncryptionPath+" is missing")))
	}
	old := policy.Encryption{Key: found.Key, Generation: found.Generation, Writes: found.Writes}
	next := policy.Encryption{Key: policy.NewKey(), Generation: found.Generation + 1, Writes: found.Writes}
	if found.Second != "" { // restored from the middle of a rotation, which must end first: either key may be in use
		if next.Key, next.Generation = found.Second, found.SecondGeneration; next.Generation < old.Generation {
			old, next = next, old
		}
		engine.Warn(ctx, "the cluster has two keys, so this run only drops the older; run it again for a new one")
	}
	r := newRotation(pki.EncryptionKey, h)
	r.Old[encryption], r.New[encryption] = pki.Pair{Private: old.Text()}, pki.Pair{Private: next.Text()}
	r.Retired = r.Retired.With(pki.EncryptionKey, pki.SecretDigest(old.Key.Reveal()))
	return r, nil
}

func (r *Rotation) encryptionFile(ctx context.Context, list *fileList, stage Stage) {
	second, firstErr := policy.ParseEncryption(r.Old[encryption].Private)
	file, secondErr := policy.ParseEncryption(r.New[encryption].Private)
	if list.fail(errors.Join(firstErr, secondErr)); stage == Trust {
		file, second = second, file
	}
	if stage < Drop {
		file.Second, file.SecondGeneration = second.Key, second.Generation
	}
	list.want(ctx, policy.EncryptionPath, private, file.Text())
}

// RequireRewritten reads what etcd has stored, and fails for a Secret that still needs the old key.
func (r *Rotation) RequireRewritten(ctx context.Context, store etcd.Store, prefix string) error {
	old, err := policy.ParseEncryption(r.Old[encryption].Private)
	if err != nil {
		return err
	}
	var left []string
	err = store.EachValue(ctx, prefix+"/secrets/", func(key string, value []byte) {
		if bytes.HasPrefix(value, []byte("k8s:enc:secretbox:v1:"+policy.KeyName(old.Generation)+":")) {
			left = append(left, key)
		}
	})
	if err == nil && len(left) > 0 {
		return fmt.Errorf("the old key stays, since %d Secrets are still stored with it, such as %s", len(left), left[0])
	}
	return err
}
