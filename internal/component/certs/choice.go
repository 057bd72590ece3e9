package certs

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"installer/internal/diag"
	"installer/internal/host"
	"installer/internal/pki"
	"installer/internal/resource"
)

// everything is kubeadm's word for every certificate that it renews.
const everything = "all"

// Choice names the certificates to renew, as kubeadm does.
type Choice []string

// All returns the choice of every certificate.
func All() Choice { return Choice{everything} }

// Choose reads the names that a user has given. None stands for all.
func Choose(names []string) (Choice, error) {
	known := append(pki.Renewable(), everything)
	for _, name := range names {
		switch {
		case slices.Contains(known, name):
		case slices.Contains(pki.Authorities(), name):
			return nil, diag.Refuse("%s is an authority, which `installer rotate ca` replaces", name)
		case name == pki.KubeletClient:
			return nil, diag.Refuse("kubelets rotate %s themselves; with no names, this command helps any that has not", name)
		default:
			hint := cmp.Or(diag.Suggest(name, known), "; choose from "+strings.Join(known, ", "))
			return nil, diag.Refuse("no certificate is named %.80q%s", name, hint)
		}
	}
	if len(names) == 0 {
		return All(), nil
	}
	return Choice{}.With(names...), nil
}

// IsAll reports whether every certificate is chosen.
func (c Choice) IsAll() bool { return slices.Contains(c, everything) }

// Has reports whether a certificate is chosen.
func (c Choice) Has(name string) bool { return c.IsAll() || slices.Contains(c, name) }

// With returns the choice with more names.
func (c Choice) With(names ...string) Choice {
	if c = slices.Concat(c, names); c.IsAll() {
		return All()
	}
	slices.Sort(c)
	return slices.Compact(c)
}

// Among returns the choice without the certificates that a host does not have.
func (c Choice) Among(stored []Stored) Choice {
	return slices.DeleteFunc(slices.Clone(c), func(name string) bool {
		_, found := Find(stored, name)
		return !found && name != everything
	})
}

// Begin notes in Pending which certificates are being renewed.
func (c Choice) Begin(ctx context.Context, h *host.Host) error {
	for _, name := range c {
		if err := pendingOne(h, name).Save(ctx); err != nil {
			return err
		}
	}
	return nil
}

func pendingOne(h *host.Host, name string) *resource.Previous {
	return resource.NewPrevious(h, Pending+"/"+name)
}

// Unfinished returns the certificates of a renewal that was interrupted on a control plane.
func Unfinished(ctx context.Context, h *host.Host) (owed Choice, err error) {
	if pending, err := resource.NewPrevious(h, Pending).Pending(ctx); err != nil || !pending {
		return nil, err
	}
	for _, name := range append(pki.Renewable(), everything) {
		if pending, err := pendingOne(h, name).Pending(ctx); err != nil {
			return nil, err
		} else if pending {
			owed = owed.With(name)
		}
	}
	if len(owed) == 0 {
		return All(), nil
	}
	return owed, nil
}
