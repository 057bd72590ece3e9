package shelf

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"installer/internal/backup"
	"installer/internal/diag"
	"installer/internal/engine"
)

// Latest stands for the name of the cluster's newest backup.
const Latest = "latest"

// IsFile reports whether what a user has typed is a file, and not a backup's name.
func IsFile(typed string) bool {
	_, err := os.Lstat(typed)
	return typed != Latest && (err == nil || strings.Contains(typed, "/") ||
		strings.HasSuffix(typed, backup.ArchiveSuffix) || strings.HasSuffix(typed, backup.EncryptedSuffix))
}

// Fetch returns the verified backup with a name, from the first of its copies that opens. It never takes another.
func (s *Shelf) Fetch(ctx context.Context, name string, keys backup.Keys) (*backup.Archive, error) {
	if err := ctx.Err(); err != nil { // every place would look unreadable
		return nil, err
	}
	if _, err := os.Lstat(name); name == Latest && err == nil {
		return nil, diag.Refuse("latest means the newest backup, but this folder also has a file of that name; " +
			"write ./latest for the file, or a name from `installer backup list`")
	}
	chosen, err := s.choose(name)
	if err != nil {
		return nil, err
	}
	var failures []error
	for _, stored := range chosen.Copies {
		engine.Note(ctx, "reading %s", stored.Path)
		archive, err := stored.open(ctx, keys)
		if err == nil && !archive.Identity().Lineage().Meets(chosen.Lineage()) {
			archive.Close()
			err = backup.Unfit(stored.Path, errors.New("it is of another cluster than its card says"))
		}
		if err == nil {
			for _, failure := range failures {
				engine.Warn(ctx, "%v; another copy of the same backup is used", failure)
			}
			return archive, nil
		} else if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		failures = append(failures, err)
	}
	return nil, errors.Join(failures...)
}

func (s *Shelf) choose(name string) (Backup, error) {
	var newest []Backup // of each cluster ID
	for _, b := range s.Backups {
		matches := b.Name == name || name == Latest && b.Cluster == s.Cluster
		if matches && !slices.ContainsFunc(newest, func(newer Backup) bool { return newer.ID == b.ID }) {
			newest = append(newest, b)
		}
	}
	switch {
	case len(newest) > 1:
		return Backup{}, diag.Refuse("%s fits the backups of %d clusters that were all called %s; name one. "+
			"The newest of each:%s%s", name, len(newest), s.Cluster, lines(newest), lines(s.Unread))
	case len(newest) == 0 && name == Latest:
		return Backup{}, diag.Refuse("no backup of %s was found on the control planes, in a bucket or on this machine%s",
			s.Cluster, lines(s.Unread))
	case len(newest) == 0:
		return Backup{}, diag.Refuse("%s is neither a file nor a name from `installer backup list`%s", name, lines(s.Unread))
	case name == Latest && len(s.Unread) > 0:
		return Backup{}, diag.Refuse("the latest backup may be in a place that cannot be read:%s\n"+
			"Correct that, or name the newest that was found: %s", lines(s.Unread), newest[0])
	}
	if later, found := s.successor(newest[0]); found && name == Latest {
		return Backup{}, diag.Refuse("the newest backup may be stale, since its etcd was in use before a recovery or "+
			"a restore made another; name one:\n  the newest, of etcd %s: %s\n  the newest of the later etcd %s: %s",
			newest[0].EtcdID, newest[0], later.EtcdID, later)
	}
	return newest[0], nil
}

// successor returns the newest backup of the etcd that the cluster had last, if that appeared after b's.
// Members that a recovery has left behind may go on taking backups.
func (s *Shelf) successor(b Backup) (later Backup, found bool) {
	var ids []string // in the order in which they appeared
	for _, other := range slices.Backward(s.Backups) {
		if other.ID != b.ID || other.EtcdID == "" {
			continue
		}
		if !slices.Contains(ids, other.EtcdID) {
			ids = append(ids, other.EtcdID)
		}
		if other.EtcdID == ids[len(ids)-1] {
			later = other
		}
	}
	return later, b.EtcdID != "" && later.EtcdID != b.EtcdID
}

func (b Backup) String() string {
	return fmt.Sprintf("%s (cluster ID %s, %s, %s)", b.Name, b.ID, b.Time.UTC().Format(time.RFC3339), size(b.Bytes))
}

func lines[T fmt.Stringer](items []T) (text string) {
	for _, item := range items {
		text += "\n  " + item.String()
	}
	return text
}
