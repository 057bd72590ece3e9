package shelf

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"installer/internal/backup"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/remote"
	"installer/internal/s3"
	"installer/internal/web"
)

const (
	localPlace  = "local"
	bucketPlace = "s3"
	// listLimit keeps a bucket that hangs from holding up a restore from somewhere else.
	listLimit = 2 * time.Minute
)

func (f *finds) inFolder(folder string) {
	entries, err := os.ReadDir(folder)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		f.fail(folder, err)
	}
	for _, entry := range entries {
		file := filepath.Join(folder, entry.Name())
		name, encrypted := strings.CutSuffix(entry.Name(), backup.EncryptedSuffix)
		if name = strings.TrimSuffix(name, backup.ArchiveSuffix); name == entry.Name() {
			continue
		}
		info, err := os.Stat(file)
		if err != nil {
			f.fail(file, err)
			continue
		}
		card, err := backup.Describe(file)
		if err != nil {
			f.fail(file, err)
			continue
		}
		card.Bytes = info.Size()
		open := func(_ context.Context, keys backup.Keys) (*backup.Archive, error) { return backup.Open(file, keys...) }
		f.add(name, card, Copy{localPlace, file, encrypted, open})
	}
}

func (f *finds) onHost(ctx context.Context, h *host.Host) {
	cards, err := h.ReadInFolders(ctx, layout.Backups, "*"+backup.CardSuffix)
	if err != nil {
		f.fail(h.Name, err)
	}
	for _, file := range slices.Sorted(maps.Keys(cards)) {
		archive := strings.TrimSuffix(file, backup.CardSuffix) + backup.ArchiveSuffix
		stored := Copy{Place: h.Name, Path: h.Name + ":" + archive}
		f.addRemote(file, []byte(cards[file]), stored, func(ctx context.Context, w io.Writer) error {
			cmd := remote.Script("fetch", `exec cat -- "$1"`, archive)
			cmd.Stdout = w
			_, err := h.Query(ctx, cmd)
			return err
		})
	}
}

func (f *finds) inBucket(ctx context.Context, inv *inventory.Cluster) {
	if inv.Lacks("backups.s3") {
		f.fail("the bucket", errors.New("a template in backups.s3 has failed"))
		return
	} else if inv.Backups.S3 == nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, listLimit)
	defer cancel()
	bucket, prefix := s3.New(*inv.Backups.S3, web.Client(inv).Transport), path.Join(inv.Backups.S3.Prefix, inv.Name)+"/"
	keys, err := bucket.List(ctx, prefix)
	if err != nil {
		f.fail(bucket.Address(prefix), err)
		return
	}
	keys = slices.DeleteFunc(keys, func(key string) bool {
		isCard, _ := path.Match("*/*"+backup.CardSuffix, strings.TrimPrefix(key, prefix)) // the pattern is valid
		return !isCard
	})
	cards, failures := make([]bytes.Buffer, len(keys)), make([]error, len(keys))
	var group errgroup.Group
	group.SetLimit(16)
	for i, key := range keys {
		group.Go(func() error {
			failures[i] = bucket.Download(ctx, key, &cards[i])
			return nil
		})
	}
	_ = group.Wait() // failures has them all
	for i, key := range keys {
		archive := strings.TrimSuffix(key, backup.CardSuffix) + backup.EncryptedSuffix
		if failures[i] == nil {
			stored := Copy{Place: bucketPlace, Path: bucket.Address(archive), Encrypted: true}
			f.addRemote(key, cards[i].Bytes(), stored, func(ctx context.Context, w io.Writer) error {
				return bucket.Download(ctx, archive, w)
			})
		} else if !errors.Is(failures[i], fs.ErrNotExist) { // otherwise it was pruned just now
			f.fail(bucket.Address(key), failures[i])
		}
	}
}

func (f *finds) addRemote(cardPath string, text []byte, stored Copy, download func(context.Context, io.Writer) error) {
	card, err := backup.ParseCard(text)
	if err != nil {
		f.fail(stored.Path, err)
		return
	}
	stored.open = func(ctx context.Context, keys backup.Keys) (*backup.Archive, error) {
		if stored.Encrypted && len(keys) == 0 { // no need to download it for that
			return nil, backup.Unfit(stored.Path, backup.ErrNoKey)
		}
		return backup.Fetch(stored.Path, keys, func(w io.Writer) error { return download(ctx, w) })
	}
	f.add(strings.TrimSuffix(path.Base(cardPath), backup.CardSuffix), card, stored)
}
