package backup

import (
	"strings"

	"installer/internal/layout"
)

// Identity tells one cluster from another. A name alone does not: anybody can choose it again.
type Identity struct {
	Name string
	CA   string // in PEM
}

// Identity returns the cluster that the backup is of.
func (c Contents) Identity() Identity { return Identity{c.Cluster, c.File(layout.CA)} }

// identity reads on as far as the CA, which comes before the snapshot.
func (s *stream) identity() (Identity, error) {
	var ca strings.Builder
	for _, listed := range s.Entries {
		if listed.Name == filesFolder+layout.CA && listed.Size <= memoryLimit {
			_, err := s.copyNext(&ca, listed)
			return Identity{s.Cluster, ca.String()}, err
		}
		if _, err := s.entries.Next(); err != nil {
			return Identity{}, explain(err)
		}
	}
	return Identity{Name: s.Cluster}, nil
}
