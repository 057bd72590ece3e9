package kubelet

import (
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"installer/internal/host"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/overlay"
	"installer/internal/remote"
)

// patchesScript prints our patch, a NUL, and the operator's own patches of the kubelet's configuration.
const patchesScript = `
[ ! -f "$1/$2" ] || cat "$1/$2"
printf '\0'
for patch in "$1"/kubeletconfiguration*; do [ ! -f "$patch" ] || [ "$patch" = "$1/$2" ] || cat "$patch"; done`

// omittedIfFalse matches the fields that kubeadm writes only if they are true.
var omittedIfFalse = regexp.MustCompile(
	`^(protectKernelDefaults|serverTLSBootstrap|rotateCertificates|` +
		`enableContentionProfiling|kernelMemcgNotification|runOnce)$`)

// HandEdits names the fields of a node's config.yaml that kubeadm would not write again from the cluster's shared
// configuration and the node's patches. current says that the shared one is not from a later kubeadm.
func HandEdits(ctx context.Context, h *host.Host, config, shared overlay.Document, current bool) ([]string, error) {
	cmd := remote.Script("kubelet patches", patchesScript, layout.Patches, path.Base(layout.KubeletPatch))
	output, err := h.Query(ctx, cmd)
	if err != nil {
		return nil, err
	}
	ours, theirs, _ := strings.Cut(output, "\x00")
	patch, err := overlay.Parse(ours)
	if err != nil {
		return nil, err
	}
	expected := overlay.Merge(shared, nil, patch)
	edits := overlay.Lacking(config, expected)
	if current {
		edits = append(edits, overlay.Lacking(expected, config)...)
	}
	fields := map[string]bool{}
	for _, edit := range edits {
		top, _, _ := strings.Cut(edit, ".")
		patched := regexp.MustCompile(`\b` + regexp.QuoteMeta(top) + `\b`).MatchString(theirs)
		// kubeadm sets these two for each node by itself.
		own := top == "containerRuntimeEndpoint" || top == "resolvConf" && config[top] == kubeadmconfig.ResolvedConf
		omitted := omittedIfFalse.MatchString(top) && config[top] != true && expected[top] != true
		if !patched && !own && !omitted {
			fields[edit] = true
		}
	}
	return slices.Sorted(maps.Keys(fields)), nil
}
