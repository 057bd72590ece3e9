// Package shelf finds the stored backups, on the control planes, in the bucket and on this machine, and fetches them.
package shelf

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"installer/internal/backup"
	"installer/internal/cluster"
	"installer/internal/inventory"
)

// Shelf is all the backups that were found, newest first, and the result of `backup list`.
type Shelf struct {
	Version int      `json:"version"`
	Kind    string   `json:"kind"`
	Cluster string   `json:"cluster"`
	Backups []Backup `json:"backups"`
	// Unread are the places that may hold more.
	Unread []Unread `json:"unread"`
}

// Backup is one backup, with its copies in the order in which they are tried.
type Backup struct {
	backup.Card
	Copies []Copy `json:"where"`
}

// Copy is a backup's archive in one place.
type Copy struct {
	// Place is "local", "s3", or a control plane's name.
	Place     string `json:"place"`
	Path      string `json:"path"`
	Encrypted bool   `json:"encrypted"`

	open func(context.Context, backup.Keys) (*backup.Archive, error)
}

// Unread is a place, or a backup in one, that could not be read.
type Unread struct {
	Place string `json:"place"`
	Error string `json:"error"`
}

func (u Unread) String() string { return u.Place + " cannot be read: " + u.Error }

// finds is what one place has.
type finds struct {
	backups []Backup
	unread  []Unread
}

func (f *finds) fail(place string, err error) {
	f.unread = append(f.unread, Unread{place, err.Error()})
}

// add takes the name from the file, since that is what a user sees in the place.
func (f *finds) add(name string, card backup.Card, archive Copy) {
	card.Name = name
	f.backups = append(f.backups, Backup{card, []Copy{archive}})
}

// Find looks in every place at once. The control planes need not be members.
func Find(ctx context.Context, c *cluster.Cluster) *Shelf {
	places := []func(*finds){func(f *finds) { f.inFolder(c.LocalPath("snapshots")) }}
	for _, h := range c.With(inventory.ControlPlane) {
		places = append(places, func(f *finds) { f.onHost(ctx, h) })
	}
	for _, absent := range c.Absent {
		if absent.Is(inventory.ControlPlane) {
			places = append(places, func(f *finds) { f.fail(absent.Name, absent.Err) })
		}
	}
	places = append(places, func(f *finds) { f.inBucket(ctx, c.Inventory) })

	found := make([]finds, len(places))
	var group sync.WaitGroup
	for i, look := range places {
		group.Go(func() { look(&found[i]) })
	}
	group.Wait()
	return merge(c.Inventory.Name, found)
}

func merge(clusterName string, found []finds) *Shelf {
	s := &Shelf{Version: 1, Kind: "backups", Cluster: clusterName, Backups: []Backup{}, Unread: []Unread{}}
	index := map[[2]string]int{}
	for _, place := range found {
		s.Unread = append(s.Unread, place.unread...)
		for _, b := range place.backups {
			key := [2]string{b.ID, b.Name}
			if i, known := index[key]; known {
				s.Backups[i].Copies = append(s.Backups[i].Copies, b.Copies...)
			} else {
				index[key], s.Backups = len(s.Backups), append(s.Backups, b)
			}
		}
	}
	slices.SortStableFunc(s.Backups, func(a, b Backup) int {
		return cmp.Or(b.Time.Compare(a.Time), strings.Compare(a.Name, b.Name))
	})
	return s
}
