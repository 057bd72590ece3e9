package phase

import (
	"context"
	"fmt"
	"strings"

	"installer/internal/cluster"
	"installer/internal/component/auditd"
	"installer/internal/component/controlplane"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/overlay"
	"installer/internal/policy"
	"installer/internal/remote"
	"installer/internal/resource"
	"installer/procedures/internal/observe"
)

// placePolicies adds auditd's rules, and the files of an API server that has yet to start. A running one gets them
// with its restart, and a restored one from the backup.
func placePolicies(g *Graph, h *host.Host, packages *engine.Step) *engine.Step {
	if !h.InKubernetes() {
		return packages
	}
	actions, member := engine.Sequence{auditd.Rules(h, g.Inventory)}, h.Facts.State.Member()
	if h.Is(inventory.ControlPlane) && !restoring(h) {
		kept, fallbacks := policyFiles(g.Snapshot)
		if !member {
			actions = append(actions, resource.NewFiles(h, "", kept...))
		}
		for _, file := range fallbacks {
			actions = append(actions, resource.If(h == g.InitNode || member, controlplane.Provide(h, file.Path, file.Content)))
		}
		if h == g.InitNode {
			actions = append(actions, firstKey(g.Snapshot, h))
		}
	}
	return g.Add("policies", h.Name, g.unlessKept(h, observe.AuditSections, actions), packages)
}

// policyFiles returns the API server's files whose content we keep, and those that we only provide where missing.
func policyFiles(seen *observe.Snapshot) (kept, fallbacks []resource.File) {
	for _, file := range policy.Files(seen.Inventory, seen.Config.Document) {
		list := &kept
		if file.Fallback {
			list = &fallbacks
		}
		*list = append(*list, resource.File{Path: file.Path, Content: file.Content, Mode: file.Mode})
	}
	return kept, fallbacks
}

// serverFiles returns the files for a member's API server.
func serverFiles(g *Graph, h *host.Host) func(context.Context) ([]resource.File, error) {
	return func(ctx context.Context) ([]resource.File, error) {
		files, _ := policyFiles(g.Snapshot)
		files, err := unlessEqual(ctx, h, files)
		if err != nil || !readsOurKey(g.Config) {
			return files, err
		}
		encryption, err := encryptionFor(ctx, g.Snapshot, h)
		return append(files, encryptionFile(encryption)), err
	}
}

// unlessEqual leaves out the files that an inherited host has with the same meaning.
func unlessEqual(ctx context.Context, h *host.Host, files []resource.File) (left []resource.File, err error) {
	if !h.Facts.State.Inherited {
		return files, nil
	}
	for _, file := range files {
		text, err := h.ReadFile(ctx, file.Path)
		if err != nil {
			return nil, err
		}
		// KubeMarine names Pod Security's beta version, which has the same fields. What cannot be read differs.
		live, _ := overlay.Parse(strings.ReplaceAll(text, "config.k8s.io/v1beta1", "config.k8s.io/v1"))
		if wanted, _ := overlay.Parse(file.Content); !overlay.Equal(live, wanted) {
			left = append(left, file)
		}
	}
	return left, nil
}

// removeUnusedPolicies deletes the admission file once the API server no longer reads it.
func removeUnusedPolicies(g *Graph, h *host.Host) engine.Action {
	const flag, file = policy.AdmissionFlag, policy.AdmissionPath
	dropped := g.Live != nil && policy.Flag(g.Live.Cluster.Document, flag) == file &&
		policy.Flag(g.Config.Document, flag) != file
	return resource.If(dropped && g.additive == nil, resource.When(
		func(ctx context.Context) (bool, error) {
			content, err := h.ReadFile(ctx, file)
			return content != "", err
		},
		engine.Change{Op: engine.Delete, Kind: "file", Name: file, Summary: "remove"},
		func(ctx context.Context) error { return h.Do(ctx, remote.Command("rm", "-f", "--", file)) },
	))
}

// handOverPolicies gives a control plane that is about to join the files that the cluster's stored flags name.
func handOverPolicies(ctx context.Context, c *cluster.Cluster, h *host.Host) error {
	stored, err := c.ReadSettings(ctx)
	if err != nil {
		return err
	}
	for _, flag := range []string{policy.AuditFlag, policy.AdmissionFlag, policy.EncryptionFlag} {
		if file := policy.HostPath(stored.Cluster.Document, flag); file != "" {
			if err := controlplane.HandOver(ctx, c.ControlPlanes(), h, file, file == policy.EncryptionPath); err != nil {
				return fmt.Errorf("the file for --%s: %w", flag, err)
			}
		}
	}
	return nil
}
