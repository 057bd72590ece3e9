package backup

import (
	"slices"
	"strings"

	"installer/internal/layout"
	"installer/internal/pki"
)

// Identity tells one cluster from another. A name alone does not: anybody can choose it again.
type Identity struct {
	Name    string
	CA      string // in PEM
	Retired pki.Retired
}

// Identity returns the cluster that the backup is of.
func (c Contents) Identity() Identity {
	return Identity{c.Cluster, c.File(layout.CA), pki.ParseRetired(c.File(layout.Retired))}
}

// ID is the one that the cluster's backups are stored by.
func (i Identity) ID() string { return i.Retired.ClusterID(pki.CADigest(i.CA)) }

// Lineage is CAs that one cluster has had, each in the form of a cluster ID.
type Lineage []string

// LineageOf returns the lineage of a cluster with retired keys, whose present CAs have the digests.
func LineageOf(retired pki.Retired, digests ...string) (lineage Lineage) {
	for _, digest := range digests {
		lineage = append(lineage, pki.Retired{}.ClusterID(digest))
	}
	for _, line := range retired {
		if strings.HasPrefix(line, pki.CAKey+" ") {
			lineage = append(lineage, pki.Retired{line}.ClusterID(""))
		}
	}
	return lineage
}

// Lineage returns every CA that the cluster has, or has had.
func (i Identity) Lineage() Lineage {
	return LineageOf(i.Retired, append(pki.CADigests(i.CA), pki.CADigest(i.CA))...)
}

// Lineage returns the CAs that the card names.
func (c Card) Lineage() Lineage { return LineageOf(c.Retired, c.ID) }

// Meets reports whether two lineages have a CA in common, and so are one cluster's.
func (l Lineage) Meets(other Lineage) bool {
	return slices.ContainsFunc(l, func(id string) bool { return id != "" && slices.Contains(other, id) })
}
