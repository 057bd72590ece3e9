package procedures

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"

	"installer/internal/component/access"
	"installer/internal/component/auditd"
	"installer/internal/component/controlplane"
	"installer/internal/component/settings"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/policy"
	"installer/internal/remote"
	"installer/internal/resource"
)

// placePolicies adds auditd's rules, and the files of an API server that has yet to start. A running one gets them with its restart.
func (p *convergence) placePolicies(h *host.Host, packages *engine.Step) *engine.Step {
	if !h.InKubernetes() {
		return packages
	}
	actions := engine.Sequence{auditd.Rules(h, p.Inventory)}
	if h.Is(inventory.ControlPlane) && p.restoring == nil { // a backup has its own
		kept, fallbacks := p.policyFiles()
		if !h.Facts.State.Member() {
			actions = append(actions, resource.NewFiles(h, "", kept...))
		}
		for _, file := range fallbacks {
			actions = append(actions, resource.If(h == p.founder || h.Facts.State.Member(), controlplane.Provide(h, file.Path, file.Content)))
		}
		if h == p.founder {
			actions = append(actions, p.firstKey(h))
		}
	}
	return p.Add("policies", h.Name, actions, packages)
}

// policyFiles returns the API server's files whose content we keep, and those that we only provide where they are missing.
func (p *convergence) policyFiles() (kept, fallbacks []resource.File) {
	for _, file := range policy.Files(p.Inventory, p.config.Document) {
		list := &kept
		if file.Fallback {
			list = &fallbacks
		}
		*list = append(*list, resource.File{Path: file.Path, Content: file.Content, Mode: file.Mode})
	}
	return kept, fallbacks
}

// serverFiles returns the files for a member's API server.
func (p *convergence) serverFiles(h *host.Host) func(context.Context) ([]resource.File, error) {
	return func(ctx context.Context) ([]resource.File, error) {
		files, _ := p.policyFiles()
		if !p.hasKey() {
			return files, nil
		}
		encryption, err := p.encryptionFor(ctx, h)
		return append(files, encryptionFile(encryption)), err
	}
}

// removeUnusedPolicies deletes the admission file once the API server no longer reads it.
func (p *convergence) removeUnusedPolicies(h *host.Host) engine.Action {
	const flag, file = policy.AdmissionFlag, policy.AdmissionPath
	if p.live == nil || policy.Flag(p.live.Cluster.Document, flag) != file || policy.Flag(p.config.Document, flag) == file || p.installing {
		return engine.Sequence{}
	}
	return resource.When(
		func(ctx context.Context) (bool, error) {
			content, err := h.ReadFile(ctx, file)
			return content != "", err
		},
		engine.Change{Op: engine.Delete, Kind: "file", Name: file, Summary: "remove"},
		func(ctx context.Context) error { return h.Do(ctx, remote.Command("rm", "-f", "--", file)) },
	)
}

// handOverPolicies gives a control plane that is about to join the files that the cluster's stored flags name, from a member.
func (p *convergence) handOverPolicies(ctx context.Context, h *host.Host) error {
	return withAPI(ctx, p.Cluster, func(client *kube.Client) error {
		stored, err := settings.Read(ctx, client)
		if err != nil {
			return err
		}
		for _, flag := range []string{policy.AuditFlag, policy.AdmissionFlag, policy.EncryptionFlag} {
			if file := policy.HostPath(stored.Cluster.Document, flag); file != "" {
				if err := controlplane.HandOver(ctx, p.ControlPlanes(), h, file, file == policy.EncryptionPath); err != nil {
					return fmt.Errorf("the file for --%s: %w", flag, err)
				}
			}
		}
		return nil
	})
}

// accessNote is in the cluster's record while it may hold objects from the rbac section.
const accessNote = "access"

// grantAccess adds the inventory's accounts and roles, and the end of a switch of encryption.
func (p *convergence) grantAccess(stored *engine.Step) {
	if p.restoring != nil { // they are in the restored data
		return
	}
	if p.hasKey() {
		p.addLast("encryption at rest", p.switchEncryption(), stored).Under(p.limits.Planes)
	}
	wanted, noted := len(policy.AccessObjects(p.Inventory)) > 0, p.noted(accessNote) != ""
	if !wanted && !noted && !policy.ChoosesIssuerDiscovery(p.Inventory) {
		return
	}
	note := func(text string) engine.Action {
		return wait("record", func(ctx context.Context) error {
			return withAPI(ctx, p.Cluster, func(client *kube.Client) error { return settings.SetNote(ctx, client, accessNote, text) })
		})
	}
	tokens := filepath.Join(filepath.Dir(p.Path), "account-tokens.yaml")
	writeTokens := access.Tokens(p.API, p.Inventory.RBAC.Accounts, tokens, p.drafter())
	writeTokens = p.mindingGit(tokens, writeTokens)
	p.addLast("accounts", engine.Sequence{
		resource.If(wanted && !noted, note("in use")),
		access.Objects(p.API, p.Inventory, p.onlyAdding),
		resource.If(!p.planning() && (noted || len(p.Inventory.RBAC.Accounts) > 0), p.onlyAdding(writeTokens)),
		resource.If(!wanted && noted && !p.adding(), note("")),
	}, stored)
}

// addLast adds a step for the whole cluster, which starts when all the steps so far have ended.
func (p *convergence) addLast(name string, action engine.Action, needs ...*engine.Step) *engine.Step {
	earlier := slices.Clone(p.Steps)
	return p.Add(name, "", action, needs...).Following(earlier...)
}

// noted returns a note in the cluster's record, as the survey found it.
func (p *convergence) noted(name string) string {
	if p.live == nil {
		return ""
	}
	return p.live.Note(name)
}

// keepCoreDNS puts back what was last applied of services.coredns: each kubeadm upgrade on a control plane writes the Deployment anew.
func (u *upgrade) keepCoreDNS(name string, after *engine.Step) *engine.Step {
	if u.live.Note(settings.CoreDNSNote) == "" {
		return after
	}
	return u.Add(name, "", settings.CoreDNS(u.API, nil), after)
}
