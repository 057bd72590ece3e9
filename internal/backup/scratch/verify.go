package scratch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"
	"time"

	"installer/internal/backup"
)

// Verified is the result of `backup verify`.
type Verified struct {
	Version    int       `json:"version"`
	Kind       string    `json:"kind"`
	Backup     string    `json:"backup"`
	Cluster    string    `json:"cluster"`
	ID         string    `json:"cluster_id"`
	Time       time.Time `json:"time"`
	Kubernetes string    `json:"kubernetes"`
	// Objects is the sum of Resources.
	Objects   int            `json:"objects"`
	Resources map[string]int `json:"resources"`
	// Decrypted objects were opened with the backup's own keys. Those that need a KMS were not tried.
	Decrypted int `json:"decrypted"`
	NeedKMS   int `json:"need_kms"`
}

// Verify restores a backup, counts its objects, and fails if its keys do not open one of them.
func Verify(ctx context.Context, archive *backup.Archive) (*Verified, error) {
	v := &Verified{
		Version: 1, Kind: "verification", Backup: archive.Path, Cluster: archive.Cluster, ID: archive.Identity().ID(),
		Time: archive.Time, Kubernetes: archive.Version.String(), Resources: map[string]int{},
	}
	keys := archive.EncryptionKeys()
	var unreadable faults
	err := visitObjects(ctx, archive, func(s stored) {
		v.Objects++
		v.Resources[s.resource]++
		switch _, err := s.plain(keys); {
		case errors.Is(err, errKMS):
			v.NeedKMS++
		case err != nil:
			unreadable.add(s, err)
		case s.encrypted():
			v.Decrypted++
		}
	})
	return v, errors.Join(err, unreadable.err(archive))
}

// WriteText prints a table and the verdict.
func (v *Verified) WriteText(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "RESOURCE\tOBJECTS")
	for _, resource := range slices.Sorted(maps.Keys(v.Resources)) {
		fmt.Fprintf(table, "%s\t%d\n", resource, v.Resources[resource])
	}
	fmt.Fprintf(table, "\n%s restores: %d objects of %s (cluster ID %s), at Kubernetes %s, from %s.\n",
		v.Backup, v.Objects, v.Cluster, v.ID, v.Kubernetes, v.Time.UTC().Format(time.RFC3339))
	if v.Decrypted > 0 {
		fmt.Fprintf(table, "Its keys open %d encrypted objects.\n", v.Decrypted)
	}
	if v.NeedKMS > 0 {
		fmt.Fprintf(table, "%d objects are encrypted by a KMS, and were not opened.\n", v.NeedKMS)
	}
	return table.Flush()
}
