package certs

import (
	"fmt"
	"slices"
	"time"

	"installer/internal/pki"
)

// Aging is what time has done to a control plane's certificates.
type Aging struct {
	// Renewable are those that kubeadm can renew on the host, and Due those among them in their last third.
	Renewable, Due []Stored
	// Warnings has a sentence for each that needs care which kubeadm cannot give.
	Warnings []string
}

// Assess judges a control plane's certificates. validity is the life of a new one, and external picks the names of an
// external etcd's.
func Assess(all []Stored, validity time.Duration, external func(name string) bool, now time.Time) (a Aging) {
	warn := func(s Stored, advice string) { a.Warnings = append(a.Warnings, s.Expiry(now)+"; "+advice) }
	for _, s := range all {
		authority := slices.Contains(pki.Authorities(), s.Name)
		if !authority && !slices.Contains(pki.Renewable(), s.Name) {
			continue
		}
		if s.Certificate == nil {
			a.Warnings = append(a.Warnings, fmt.Sprintf("when %s expires is unknown: %v", s.Path, s.Err))
			continue
		}
		var ca Stored
		if !authority {
			ca, _ = Find(all, pki.SignerOf(s.Name))
		}
		due := pki.InLastThird(s.Certificate, ca.Certificate, validity, now)
		switch {
		case ca.CanSign(now) && !external(s.Name):
			if a.Renewable = append(a.Renewable, s); due {
				a.Due = append(a.Due, s)
			}
		case !due:
		case external(s.Name):
			warn(s, "it belongs to the external etcd, whose owner must renew it")
		case authority && s.Keyless:
			warn(s, "it has no key here, so its owner must replace it rather than `installer rotate ca`")
		case authority && s.CanSign(now):
			warn(s, "replace it with `installer rotate ca` before then")
		case authority:
			warn(s, ExpiredAuthority)
		case ca.Keyless:
			warn(s, "there is no key beside "+ca.Path+", so the external CA must renew it")
		default:
			warn(s, "it is not renewed, since its CA is missing or has expired")
		}
	}
	return a
}

// ExpiredAuthority is the advice for a CA that has expired.
const ExpiredAuthority = "`installer rotate ca` needs a working API, so first extend the CA by hand " +
	"with the same key, on every node and in the kubeconfigs, and run `installer certs renew`"

// Expiry says when a readable certificate ends.
func (s Stored) Expiry(now time.Time) string {
	verb := " expires on "
	if s.Certificate.NotAfter.Before(now) {
		verb = " expired on "
	}
	return s.Path + verb + s.Certificate.NotAfter.Format(time.DateOnly)
}
