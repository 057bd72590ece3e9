package resource

import (
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/layout"
)

const setAccess = `chown -- "$1" "$3" && chmod "$2" "$3"`

var releaseVersion = regexp.MustCompile(`v\d+\.\d+\.\d+(-(alpha|beta|rc)\.\d+)?`)

// Program says which of Kubernetes' programs a download is or, for crictl, holds. A copy that another tool installed
// serves as well, and gets no stamp: it stays that tool's until an upgrade replaces it.
type Program struct {
	Name string
	// Version is empty if any will do.
	Version string
	// AnyMode and AnyOwner say that the download's are only defaults.
	AnyMode, AnyOwner bool
}

// Thirdparty returns the download for one destination of services.thirdparties.
func Thirdparty(inv *inventory.Cluster, destination string) Download {
	file := inv.Services.Thirdparties[destination]
	d := Download{
		Path: destination, Source: file.Source, SHA256: file.SHA256, SHA1: file.SHA1,
		Owner: file.Owner, Mode: file.Mode, Unpack: file.Unpack,
		Stall: inv.Globals.TimeoutDownload, KeepOriginals: true,
	}
	if file.LocalName != "" {
		d.Source, d.Local = file.LocalName, file.Source
	}
	key := "services.thirdparties." + destination
	program := Program{AnyMode: !inv.SetByUser[key+".mode"], AnyOwner: !inv.SetByUser[key+".owner"]}
	switch {
	case slices.Contains(layout.Programs(), destination):
		program.Name, program.Version = path.Base(destination), inv.Version.String()
		d.Program, d.KeepOriginals = program, false
	case destination == layout.CrictlArchive && path.Clean(file.Unpack) == path.Dir(destination):
		program.Name = "crictl"
		d.Program = program
	}
	return d
}

// versionCommand returns what asks the program for its version, or nothing if only our own copy will do.
func (d Download) versionCommand() []string {
	if strings.HasPrefix(d.Path, layout.Staged+"/") {
		return nil
	}
	return map[string][]string{
		"kubeadm": {d.Path, "version", "-o", "short"},
		"kubelet": {d.Path, "--version"},
		"kubectl": {d.Path, "version", "--client"},
		"crictl":  {"crictl", "--version"},
	}[d.Program.Name]
}

// theirsServes reports whether another tool has installed a program that works and is the right one.
// A digest that the user gave decides that. The catalog's does not, since a package or a rebuild has another.
func (d *download) theirsServes(ctx context.Context, state downloadState) (bool, error) {
	if state.answer == "" {
		return false, nil
	}
	if given := d.givenDigest(); given != "" {
		return d.holds(ctx, state, given)
	}
	return d.Program.Version == "" || releaseVersion.FindString(state.answer) == d.Program.Version, nil
}

// checkTheirs compares the mode and the owner, as far as the user has set them.
func (d *download) checkTheirs(state downloadState) []engine.Change {
	if !state.exists {
		return nil
	}
	mode, owner := d.Mode, d.Owner
	if d.Program.AnyMode {
		_, _ = fmt.Sscanf(state.access, "%o", &mode) // what is unreadable differs
	}
	if fields := strings.Fields(state.access); d.Program.AnyOwner && len(fields) > 3 {
		owner = fields[3]
	}
	summary := AccessChange(state.access, mode, owner)
	if summary == "" {
		return nil
	}
	d.theirs = []string{owner, fmt.Sprintf("%o", uint32(mode))}
	return []engine.Change{{Op: engine.Modify, Kind: "download", Name: d.Path, Summary: summary}}
}

func (d *download) holds(ctx context.Context, state downloadState, digest string) (bool, error) {
	if !state.exists || digest == "" {
		return false, nil
	}
	found, err := d.presentDigest(ctx, state, digest)
	return found == digest, err
}

// Lacking returns the files for which a host needs their source. It asks no mirror.
func Lacking(ctx context.Context, h *host.Host, specs ...Download) (lacking []Download, _ error) {
	downloads, probes := make([]*download, len(specs)), make([]*host.Probe, len(specs))
	for i, spec := range specs {
		downloads[i] = newDownload(h, spec)
		probes[i] = downloads[i].state
	}
	outputs, err := h.ReadAll(ctx, probes...)
	if err != nil {
		return nil, err
	}
	for i, d := range downloads {
		state := parseDownloadState(outputs[i])
		has, err := d.theirsServes(ctx, state)
		if err == nil && !has {
			has, err = d.holds(ctx, state, d.knownDigest(state))
		}
		if err != nil {
			return nil, err
		}
		if !has {
			lacking = append(lacking, specs[i])
		}
	}
	return lacking, nil
}
