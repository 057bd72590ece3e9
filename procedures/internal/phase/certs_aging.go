package phase

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"installer/internal/component/certs"
	"installer/internal/component/controlplane"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/pki"
	"installer/internal/resource"
	"installer/internal/status"
)

// aging renews the members' certificates before they expire, as a part of each one's turn in an apply.
type aging struct {
	*Graph

	warned sync.Map
}

// warn says a thing once, however many hosts and checks find it.
func (a *aging) warn(ctx context.Context, text string) {
	if _, told := a.warned.LoadOrStore(text, true); !told {
		engine.Warn(ctx, "%s", text)
	}
}

// mayRenew warns of a need, if this run must leave it to another command.
func (a *aging) mayRenew(ctx context.Context, need string) bool {
	switch {
	case a.Live == nil:
		a.warn(ctx, need+"; with the API down, that takes `installer certs renew`")
	case a.additive != nil:
		a.warn(ctx, need+"; install only adds, and `installer apply` does that")
	default:
		return true
	}
	return false
}

// kubelet puts a new certificate before a kubelet's other changes, if its own rotation has failed.
func (a *aging) kubelet(h *host.Host, service engine.Action) engine.Action {
	if a.Backup != nil {
		return service
	}
	read := certs.Probe(h)
	var signer *host.Host
	due := func(ctx context.Context) (bool, error) {
		stored, err := read(ctx)
		need := "the kubelet of " + h.Name + " has not rotated its certificate and needs a new one"
		if err != nil || !kubeletOverdue(stored) || !a.mayRenew(ctx, need) {
			return false, err
		}
		if signer, err = a.signer(ctx); signer == nil && err == nil {
			a.warn(ctx, need+"; no control plane has a valid CA with its key, so the CA's owner must issue it")
		}
		return signer != nil, err
	}
	reissue := func(ctx context.Context) error { return reissueKubelet(ctx, h, signer, a.Config) }
	return engine.Sequence{resource.When(due, kubeletReissue(), reissue), service}
}

// signer returns a control plane that can sign for a kubelet, or nil.
func (a *aging) signer(ctx context.Context) (*host.Host, error) {
	for _, h := range a.ControlPlanes() {
		stored, err := certs.Read(ctx, h)
		if err != nil {
			return nil, fmt.Errorf("on %s: %w", h.Name, err)
		}
		if ca, _ := certs.Find(stored, pki.SignerOf(pki.KubeletClient)); ca.CanSign(time.Now()) {
			return h, nil
		}
	}
	return nil, nil
}

// controlPlane adds the renewal to the action that keeps the static Pods, so that one restart serves both.
func (a *aging) controlPlane(h *host.Host, pods engine.Action) engine.Action {
	if a.Backup != nil {
		return pods
	}
	return &renewingPods{aging: a, host: h, pods: pods, read: certs.Probe(h), owed: resource.NewPrevious(h, certs.Pending)}
}

func (a *aging) assess(ctx context.Context, stored []certs.Stored) (certs.Aging, error) {
	validity := pki.DefaultValidity
	if text := a.Config.Get("certificateValidityPeriod"); text != "" {
		var err error
		if validity, err = time.ParseDuration(text); err != nil {
			return certs.Aging{}, fmt.Errorf("certificateValidityPeriod: %w", err)
		}
	}
	external := func(name string) bool { return status.OfExternalEtcd(a.Inventory, name) }
	found := certs.Assess(stored, validity, external, time.Now())
	for _, warning := range found.Warnings {
		a.warn(ctx, warning)
	}
	return found, nil
}

const renewalKind = "certificates"

type renewingPods struct {
	*aging

	host *host.Host
	pods engine.Action
	read certs.Reader
	owed *resource.Previous
	// found is what the last check saw.
	found certs.Aging
}

func (r *renewingPods) Check(ctx context.Context) ([]engine.Change, error) {
	summary, err := r.need(ctx)
	if err != nil {
		return nil, err
	}
	renews := summary != "" && r.mayRenew(ctx, r.host.Name+" needs to "+summary)
	changes, err := r.pods.Check(ctx)
	if err != nil || !renews {
		return changes, err
	}
	return append(changes, engine.Change{
		Kind: renewalKind, Name: layout.Kubernetes, Summary: summary,
		Restarts: certificateUsers(r.Config, len(r.AbsentControlPlanes()) > 0),
	}), nil
}

// need says what the certificates call for, or nothing.
func (r *renewingPods) need(ctx context.Context) (string, error) {
	stored, err := r.read(ctx)
	if err == nil {
		r.found, err = r.assess(ctx, stored)
	}
	if err != nil {
		return "", err
	}
	if len(r.found.Due) > 0 {
		first := slices.MinFunc(r.found.Due, func(a, b certs.Stored) int {
			return a.Certificate.NotAfter.Compare(b.Certificate.NotAfter)
		})
		return "renew its certificates, since " + first.Expiry(time.Now()), nil
	}
	if owed, err := r.owed.Pending(ctx); err != nil || !owed {
		return "", err
	}
	return "finish an interrupted renewal", nil
}

func (r *renewingPods) Apply(ctx context.Context, changes []engine.Change) error {
	if changes[len(changes)-1].Kind != renewalKind {
		return r.pods.Apply(ctx, changes)
	}
	// Also after an interruption, which may have come between a key and its certificate.
	if len(r.found.Renewable) > 0 {
		if err := renewFiles(ctx, r.host, r.Config, certs.All(), r.found.Renewable); err != nil {
			return err
		}
	}
	if err := r.restart(ctx, changes); err != nil {
		return err
	}
	if err := awaitServed(ctx, r.host); err != nil {
		return err
	}
	// Our own credentials may be about to expire. Now is the time, since no control plane is restarting.
	r.Reconnect()
	if _, err := r.API(ctx); err != nil {
		return err
	}
	return r.owed.Forget(ctx)
}

// restart takes the changes of the static Pods, with the renewal as the last.
func (r *renewingPods) restart(ctx context.Context, changes []engine.Change) error {
	others, components := changes[:len(changes)-1], changes[len(changes)-1].Restarts
	if len(others) > 0 {
		return r.pods.Apply(ctx, changes) // it restarts all that any of them names
	}
	return r.rollout.OutOfService(r.host, components)(ctx, func(ctx context.Context) error {
		return controlplane.Restart(ctx, r.host, components, kubeadmconfig.HealthTimeout(r.Inventory))
	})
}
