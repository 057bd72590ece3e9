package resource

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/layout"
	"installer/internal/remote"
)

var (
	//go:embed download_state.sh
	downloadStateScript string
	//go:embed download_place.sh
	downloadPlaceScript string
	//go:embed download_originals.sh
	downloadOriginalsScript string
)

// Download is a file that a host fetches, or is sent from a bundle or from this machine.
// In its URLs and in Local, ${arch} stands for amd64 or arm64.
type Download struct {
	Path   string
	Source string
	// Local is the file on this machine, if it is sent from here. Source is then only its name.
	Local string
	// SHA256, or else SHA1, is the file's digest. With neither, it is read from ChecksumURL, or else from the catalog.
	SHA256, SHA1 string
	Owner        string      // user or user:group; root if empty
	Mode         fs.FileMode // 0755 if zero
	// Unpack is a folder that the file, a tar or zip archive, is unpacked into.
	Unpack string
	// ChecksumURL holds a bare SHA-256 or lines as sha256sum prints them. It is Source with ".sha256" if empty.
	ChecksumURL string
	// Stall is the seconds for which a transfer may stall; 60 if zero.
	Stall int
	// KeepOriginals saves the files that it replaces, to be put back when it leaves a set. A named set implies it.
	KeepOriginals bool
	// Program is set for one of Kubernetes' programs, which another tool may have installed already.
	Program Program
}

type download struct {
	Download
	host   *host.Host
	source link
	state  *host.Probe
	// staged, if set, is where the content comes from in place of the network.
	staged *download
	// wanted is the digest that Check compared a present file with.
	wanted string
	// pinned says that the digest is the catalog's.
	pinned bool
	// theirs is the owner and mode that Check found due for a program that another tool installed.
	theirs []string
}

// NewDownload declares a file. While it stays as we left it, checking takes no hashing and no network.
func NewDownload(h *host.Host, spec Download) engine.Action { return newDownload(h, spec) }

// Promote puts a file that NewDownload(staged) has fetched at final.Path, in one rename and with no network,
// so that NewDownload(final) is satisfied. The staged file stays, as a hard link if owner and mode allow.
func Promote(h *host.Host, staged, final Download) engine.Action {
	final.Program = Program{} // what an upgrade has staged is what runs after it
	d := newDownload(h, final)
	d.staged = newDownload(h, staged)
	return d
}

func newDownload(h *host.Host, spec Download) *download {
	spec.Owner, spec.Mode = cmp.Or(spec.Owner, "root"), cmp.Or(spec.Mode, 0o755)
	args := append([]string{spec.Path, StampPath(spec.Path)}, spec.versionCommand()...)
	return &download{
		Download: spec, host: h, source: newLink(h.Facts.Arch, spec.Source),
		state: h.Probe(remote.Script("download-state", downloadStateScript, args...)),
	}
}

// StampPath is the record of where a downloaded file came from.
func StampPath(file string) string {
	return layout.State + "/downloads/" + path.Base(file) + "-" + fingerprint(file)
}

// downloadState is a file as it is, beside what its stamp says.
type downloadState struct {
	exists, untouched bool
	access            string // mode, user, group, uid and gid
	source, digest    string
	unpack            string
	damaged           string // an unpacked file that is missing or was changed
	answer            string // what a program that we did not place gives as its version
}

func (d *download) read(ctx context.Context) (downloadState, error) {
	output, err := d.state.Read(ctx)
	return parseDownloadState(output), err
}

func parseDownloadState(output string) downloadState {
	var answer string
	if rest, found := strings.CutPrefix(output, "answers "); found {
		answer, output, _ = strings.Cut(rest, "\n")
	}
	if output == "" {
		return downloadState{answer: answer}
	}
	lines := append(strings.Split(output, "\n"), make([]string, 7)...)
	return downloadState{
		exists: true, untouched: lines[0] == lines[4], access: lines[1],
		source: lines[2], digest: lines[3], unpack: lines[5], damaged: lines[6], answer: answer,
	}
}

func (d *download) Check(ctx context.Context) ([]engine.Change, error) {
	changes, err := d.compare(ctx)
	if err == nil && d.Local != "" && d.staged == nil && needsContent(changes) {
		_, err = d.localDigest()
	}
	return changes, err
}

func (d *download) compare(ctx context.Context) ([]engine.Change, error) {
	d.wanted, d.pinned, d.theirs = "", false, nil
	state, err := d.read(ctx)
	if err != nil {
		return nil, err
	}
	if serves, err := d.theirsServes(ctx, state); err != nil {
		return nil, err
	} else if serves {
		return d.checkTheirs(state), nil
	}
	op := engine.Modify
	change := func(format string, args ...any) ([]engine.Change, error) {
		return []engine.Change{{Op: op, Kind: "download", Name: d.Path, Summary: fmt.Sprintf(format, args...)}}, nil
	}
	if !state.exists {
		op = engine.Add
		return change("fetch %s", d.source)
	}
	wanted := d.knownDigest(state)
	if wanted == "" {
		if wanted, err = d.digest(ctx); err != nil {
			if !isAboutSource(err) {
				return nil, err
			}
			return change("verify against %s (%v)", d.source, err)
		}
	}
	d.wanted = wanted
	if found, err := d.presentDigest(ctx, state, wanted); err != nil {
		return nil, err
	} else if found != wanted {
		return change("replace with %s", d.source)
	}
	switch access := AccessChange(state.access, d.Mode, d.Owner); {
	case state.damaged != "":
		return change("unpack again: %s is missing or was changed", state.damaged)
	case d.Unpack != "" && (state.unpack != d.Unpack || state.digest != wanted):
		return change("unpack into %s", d.Unpack)
	case d.Unpack == "" && state.unpack != "":
		op = engine.Delete
		return change("remove what was unpacked into %s", state.unpack)
	case access != "":
		return change("%s", access)
	case !state.untouched || state.digest != wanted || state.source != d.source.identity():
		return []engine.Change{{Kind: "record", Name: StampPath(d.Path), Quiet: true}}, nil
	}
	return nil, nil
}

// presentDigest returns the file's digest in the algorithm of another. The stamp spares an untouched file the hashing.
func (d *download) presentDigest(ctx context.Context, state downloadState, like string) (string, error) {
	algorithm, _, _ := strings.Cut(like, ":")
	if state.untouched && strings.HasPrefix(state.digest, algorithm+":") {
		return state.digest, nil
	}
	output, err := d.host.Query(ctx, remote.Script("checksum", `"${1}sum" <"$2"`, algorithm, d.Path))
	sum, _, _ := strings.Cut(output, " ")
	return algorithm + ":" + sum, err
}

func (d *download) Apply(ctx context.Context, changes []engine.Change) (err error) {
	if d.theirs != nil {
		return d.host.Do(ctx, remote.Script("access", setAccess, append(d.theirs, d.Path)...))
	}
	digest := d.wanted // it may be the stamp's, so that fixing a mode or an unpacked file needs no network
	if digest == "" {
		if digest, err = d.digest(ctx); err != nil {
			return err
		}
	}
	algorithm, sum, _ := strings.Cut(digest, ":")
	place := func(origin ...string) remote.Cmd {
		args := []string{
			d.Path, StampPath(d.Path), d.source.identity(), algorithm, sum,
			d.Owner, fmt.Sprintf("%o", uint32(d.Mode)), d.Unpack, strconv.FormatBool(d.KeepOriginals),
		}
		cmd := host.TreeScript("download", downloadOriginalsScript+downloadPlaceScript, append(args, origin...)...)
		cmd.Name = "download " + d.Path
		return cmd
	}
	switch {
	case !needsContent(changes):
		err = d.host.Do(ctx, place("present"))
	case d.staged != nil:
		err = d.host.Do(ctx, place("staged", d.staged.Path, StampPath(d.staged.Path)))
	case d.Local != "":
		if err = d.sendLocal(ctx, digest); err == nil {
			err = d.host.Do(ctx, place("local"))
		}
	case d.host.Bundle != nil:
		if err = d.send(ctx, digest); err == nil {
			err = d.host.Do(ctx, place("sent"))
		}
	default:
		cmd := place("network")
		cmd.Env = map[string]string{"CURL_CONFIG": d.source.curlConfig(d.Stall)}
		cmd.Job = "download-" + fingerprint(strings.Join(cmd.Args, " "))
		engine.Note(ctx, "fetching %s", d.source)
		err = d.host.Do(ctx, d.host.Outbound(cmd))
	}
	if err != nil {
		return fmt.Errorf("placing %s at %s: %w", d.source, d.Path, d.explainPin(d.host.Facts.Arch, d.pinned, explain(err)))
	}
	return nil
}

// needsContent reports whether the changes that Check found take more than the file that is there.
func needsContent(changes []engine.Change) bool {
	return slices.ContainsFunc(changes, func(c engine.Change) bool {
		verb, _, _ := strings.Cut(c.Summary, " ")
		return verb == "fetch" || verb == "replace" || verb == "verify"
	})
}

// knownDigest returns the wanted digest where that takes no network, and otherwise nothing.
func (d *download) knownDigest(state downloadState) string {
	if given := d.givenDigest(); given != "" {
		return given
	}
	if d.Local != "" {
		if file, _, err := d.local(); err == nil {
			return "sha256:" + file.SHA256
		} else if !errors.Is(err, fs.ErrNotExist) {
			return ""
		}
	}
	if state.source == d.source.identity() {
		return state.digest
	}
	return ""
}

func (d *download) digest(ctx context.Context) (digest string, err error) {
	if given := d.givenDigest(); given != "" {
		return given, nil
	}
	if d.staged != nil {
		state, err := d.staged.read(ctx)
		if err == nil && state.source != d.source.identity() {
			err = sourceError(fmt.Sprintf("%s has not been downloaded to %s", d.source, d.staged.Path))
		}
		return state.digest, err
	}
	if d.Local != "" {
		return d.localDigest()
	}
	if d.host.Bundle != nil {
		file, err := d.bundled()
		return "sha256:" + file.SHA256, err
	}
	digest, d.pinned, err = d.published(d.host.Facts.Arch, func(list link) (string, error) {
		return fetchChecksums(ctx, d.host, list)
	})
	return digest, err
}
