package backup

import (
	"strings"

	"installer/internal/layout"
	"installer/internal/pki"
)

// CAPath is the cluster's CA certificate, on every node and among a backup's Files.
const CAPath = layout.CA

// Identity tells one cluster from another. A name alone does not: anybody can choose it again.
type Identity struct {
	Name string
	CA   string // in PEM
}

// Identity returns the cluster that the backup is of.
func (c Contents) Identity() Identity { return Identity{c.Cluster, c.File(CAPath)} }

// SameCA is pki.SameCA.
func SameCA(a, b string) bool { return pki.SameCA(a, b) }

// identity reads on as far as the CA, which comes before the snapshot.
func (s *stream) identity() (Identity, error) {
	var ca strings.Builder
	for _, listed := range s.Entries {
		if listed.Name == filesFolder+CAPath && listed.Size <= memoryLimit {
			_, err := s.copyNext(&ca, listed)
			return Identity{s.Cluster, ca.String()}, err
		}
		if _, err := s.entries.Next(); err != nil {
			return Identity{}, explain(err)
		}
	}
	return Identity{Name: s.Cluster}, nil
}
