package keys

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"

	"installer/internal/component/controlplane"
	"installer/internal/diag"
	"installer/internal/host"
	"installer/internal/layout"
	"installer/internal/pki"
	"installer/internal/remote"
)

const (
	account        = "sa"
	accountPublic  = layout.PKI + "/sa.pub"
	accountPrivate = layout.PKI + "/sa.key"
)

// NewAccountKey makes a successor for the key that signs tokens.
func NewAccountKey(ctx context.Context, h *host.Host) (*Rotation, error) {
	manifests, err := controlplane.Live(ctx, h)
	if err != nil {
		return nil, err
	}
	server := manifests[controlplane.APIServer]
	if server.Flag("service-account-signing-key-file") != accountPrivate ||
		!slices.Contains(server.Values("service-account-key-file"), accountPublic) {
		return nil, diag.Refuse("the API server on %s does not sign tokens with %s, so the key is not ours to rotate",
			h.Name, accountPrivate)
	}
	old, err := h.ReadFile(ctx, accountPublic)
	if err != nil {
		return nil, err
	}
	r := newRotation(pki.ServiceAccountKey, h)
	r.Old[account] = pki.Pair{Public: strings.TrimSpace(old) + "\n"}
	for _, id := range pki.KeyIDs(old) {
		r.Retired = r.Retired.With(pki.ServiceAccountKey, id)
	}
	r.New[account], err = pki.NewSigningKey(old)
	return r, err
}

func (r *Rotation) accountFiles(ctx context.Context, list *fileList, stage Stage) {
	list.want(ctx, accountPublic, private, r.Accepted(account, stage))
	if stage > Trust {
		list.want(ctx, accountPrivate, private, r.New[account].Private)
	}
}

// SignedAnew reports whether the new key has signed a token, by its header.
func (r *Rotation) SignedAnew(token string) bool {
	return slices.Contains(pki.KeyIDs(r.New[account].Public), keyID(token))
}

func keyID(token string) string {
	encoded, _, _ := strings.Cut(token, ".")
	var header struct{ Kid string }
	text, _ := base64.RawURLEncoding.DecodeString(encoded)
	_ = json.Unmarshal(text, &header) // what is no token names no key
	return header.Kid
}

// Only the header of a token leaves the host. A volume may be torn down meanwhile.
const tokensScript = `
find "$1"/pods/*/volumes/kubernetes.io~projected "$1"/pods/*/volumes/kubernetes.io~secret \
	-type f -size -16k \
	-exec grep -s -H -o -m 1 '^eyJ[A-Za-z0-9_-]*\.' {} + 2>/dev/null || true`

// OldTokens returns the files in which a node's kubelet has given pods a token of the old key.
func (r *Rotation) OldTokens(ctx context.Context, h *host.Host) (paths []string, err error) {
	output, err := h.Query(ctx, remote.Script("tokens' headers", tokensScript, layout.KubeletDir))
	old := pki.KeyIDs(r.Old[account].Public)
	for line := range strings.Lines(output) {
		if colon := strings.LastIndex(line, ":"); colon > 0 && slices.Contains(old, keyID(line[colon+1:])) {
			paths = append(paths, line[:colon])
		}
	}
	return paths, err
}
