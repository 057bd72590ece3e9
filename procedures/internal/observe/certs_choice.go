package observe

import (
	"context"
	"slices"
	"strings"
	"time"

	"installer/internal/cluster"
	"installer/internal/component/certs"
	"installer/internal/component/controlplane"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/pki"
	"installer/internal/status"
)

// choose finds what is due on each control plane. One may lack a certificate, as most lack super-admin.conf.
func (r *Renewal) choose(ctx context.Context) (err error) {
	r.Due, err = cluster.Gather(ctx, r.ControlPlanes(), func(ctx context.Context, h *host.Host) (certs.Choice, error) {
		if r.Chosen.IsAll() {
			return r.Chosen, nil
		}
		owed, err := certs.Unfinished(ctx, h)
		if slices.ContainsFunc(owed, func(name string) bool { return !r.Chosen.Has(name) }) {
			engine.Notice(ctx, "%s also finishes an interrupted renewal of %s", h.Name, strings.Join(owed, ", "))
		}
		return r.Chosen.With(owed...).Among(r.Stored[h.Name]), err
	})
	if err != nil || r.Chosen.IsAll() {
		return err
	}
	for _, name := range r.Chosen {
		if status.OfExternalEtcd(r.Inventory, name) {
			return diag.Refuse("%s belongs to the external etcd, whose owner must renew it", name)
		} else if !r.Renews(name) {
			return diag.Refuse("no control plane that answers has %s", name)
		}
	}
	return r.refuseOthersExpired(time.Now())
}

// refuseOthersExpired keeps a component from being restarted with a certificate that it cannot start with.
func (r *Renewal) refuseOthersExpired(now time.Time) error {
	for _, h := range r.ControlPlanes() {
		for _, s := range r.Stored[h.Name] {
			needed := s.Name == pki.KubeletClient || slices.Contains(pki.Renewable(), s.Name) && s.Name != "super-admin.conf"
			if needed && !r.Due[h.Name].Has(s.Name) && s.Certificate != nil && s.Certificate.NotAfter.Before(now) {
				return diag.Refuse("%s: %s too; run `installer certs renew` with no names", h.Name, s.Expiry(now))
			}
		}
	}
	return nil
}

// Renews reports whether any control plane gets a new certificate of that name.
func (r *Renewal) Renews(name string) bool {
	return slices.ContainsFunc(r.ControlPlanes(), func(h *host.Host) bool { return r.Due[h.Name].Has(name) })
}

// signers returns the CAs that a control plane needs for what is due.
func (r *Renewal) signers(h *host.Host) []string {
	return slices.DeleteFunc(pki.Authorities(), func(ca string) bool {
		signs := func(name string) bool { return r.Due[h.Name].Has(name) && pki.SignerOf(name) == ca }
		return status.OfExternalEtcd(r.Inventory, ca) || !slices.ContainsFunc(pki.Renewable(), signs)
	})
}

// Readers returns the components that load a chosen certificate only when they start.
// etcd is none of them, since it reads its own anew for every connection.
func Readers(chosen certs.Choice) (components []string) {
	server := []string{"apiserver", "apiserver-etcd-client", "apiserver-kubelet-client", "front-proxy-client"}
	if slices.ContainsFunc(server, chosen.Has) {
		components = append(components, controlplane.APIServer)
	}
	if chosen.Has("controller-manager.conf") {
		components = append(components, controlplane.ControllerManager)
	}
	if chosen.Has("scheduler.conf") {
		components = append(components, controlplane.Scheduler)
	}
	return components
}

func (r *Renewal) restartsAPI() bool {
	return slices.ContainsFunc(r.Turns, func(h *host.Host) bool {
		return slices.Contains(Readers(r.Due[h.Name]), controlplane.APIServer)
	})
}
