package etcd

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"installer/internal/host"
	"installer/internal/layout"
	"installer/internal/remote"
)

// ParkedManifest is where a member's manifest lies while a recovery keeps the member stopped, also through a boot.
const ParkedManifest = layout.State + "/etcd.yaml"

const parkScript = `
[ ! -e "$1" ] || { cp -p "$1" "$2.new"; sync "$2.new"; mv "$2.new" "$2"; sync "${2%/*}"; rm "$1"; }
cri() { crictl --runtime-endpoint unix:///run/containerd/containerd.sock --timeout 60s "$@"; }
quiet=0
while [ $quiet -lt 3 ]; do # the kubelet may have been about to start another
	ids=$(cri ps --quiet --name '^etcd$' --label io.kubernetes.pod.namespace=kube-system \
		--label "io.kubernetes.pod.name=etcd-$3")
	[ -z "$ids" ] || quiet=0
	for id in $ids; do cri stop --timeout 8 "$id" >/dev/null; done
	quiet=$((quiet + 1))
	sleep 0.5
done`

// A copy that has its name is whole, and is never made again: by then the data may be another.
const saveScript = `
install -d -m 700 "$3" "$2"
[ ! -d "$2/member" ] && [ -d "$1/member" ] || exit 0
remove_tree "$2/member.part"
cp -pRL "$1/member" "$2/member.part"
sync -f "$2/member.part"
mv "$2/member.part" "$2/member"`

// The manifest passes under a hidden name, which the kubelet does not take for a Pod.
const unparkScript = `
[ -e "$1" ] || exit 0
cp -p "$1" "${2%/*}/.new"; sync "${2%/*}/.new"; mv "${2%/*}/.new" "$2"; sync "${2%/*}"
rm "$1"`

// Manifest returns the manifest of the host's member, parked or not, and where its data lies.
func Manifest(ctx context.Context, h *host.Host) (manifest, folder string, err error) {
	for _, file := range []string{manifestFile, ParkedManifest} {
		if manifest, err = h.ReadFile(ctx, file); err != nil {
			return "", "", err
		} else if manifest != "" {
			folder, _, err = dataFolder(manifest)
			return manifest, folder, err
		}
	}
	return "", "", nil
}

// Park stops the host's member, and keeps the kubelet from starting it.
func Park(ctx context.Context, h *host.Host) error {
	cmd := remote.Script("stop etcd", parkScript, manifestFile, ParkedManifest, h.Name)
	cmd.Job = restoreJob
	return h.Do(ctx, remote.AwaitJob(cmd.Job), cmd) // an earlier run's result must not pass for this one's
}

// Unpark lets the member start again, if it is parked.
func Unpark(ctx context.Context, h *host.Host) error {
	return h.Do(ctx, remote.Script("start etcd", unparkScript, ParkedManifest, manifestFile))
}

// Parked reports whether the member is kept stopped.
func Parked(ctx context.Context, h *host.Host) (bool, error) {
	live, err := h.ReadFile(ctx, manifestFile)
	return err == nil && live == "", err
}

// Save copies a parked member's data to its own path below a folder, and adds a snapshot with its log replayed.
func Save(ctx context.Context, h *host.Host, data Stored, folder string) (Salvaged, error) {
	saved := path.Join(folder, data.Folder)
	cmd := host.TreeScript("save etcd's data", saveScript, data.Folder, saved, path.Dir(folder))
	cmd.Job = restoreJob
	if err := h.Do(ctx, remote.AwaitJob(cmd.Job), cmd); err != nil {
		return Salvaged{}, err
	}
	data.Folder = saved
	return salvage(ctx, h, data, folder+"/etcd.db")
}

// Reseed replaces a parked member's data with a cluster of one, made from the snapshot that Save has left in a folder.
func Reseed(ctx context.Context, h *host.Host, dataDir, folder string, seed Seed) error {
	if err := clearStaging(ctx, h); err != nil {
		return err
	}
	if err := h.Do(ctx, remote.Command("cp", "--", folder+"/etcd.db", stagingDir+"/snapshot.db")); err != nil {
		return err
	}
	if err := unpack(ctx, h, seed); err != nil {
		return err
	}
	if err := h.Do(ctx, host.RemoveTree(dataDir+"/member")); err != nil {
		return err
	}
	return PlaceStaged(ctx, h, dataDir)
}

// Former returns the members that a host's own has on record. If it does not answer they are picked from its
// database's file, whose free pages may add some that were removed.
func Former(ctx context.Context, h *host.Host, dataDir string) ([]Member, error) {
	if members, err := Members(ctx, h); err == nil {
		return members, nil
	}
	const script = `[ ! -f "$1" ] || grep -a -o '{"id":[0-9]*,"peerURLs":\[[^]]*\][^{}]*}' "$1" | sort -u`
	output, err := h.Query(ctx, remote.Script("etcd's members", script, dataDir+"/member/snap/db"))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", h.Name, err)
	}
	var members []Member
	for line := range strings.Lines(output) {
		var stored struct {
			Name      string
			PeerURLs  []string
			IsLearner bool
		}
		if json.Unmarshal([]byte(line), &stored) == nil && stored.Name != "" && !stored.IsLearner &&
			!slices.ContainsFunc(members, func(m Member) bool { return m.Name == stored.Name }) {
			members = append(members, Member{Name: stored.Name, PeerURLs: stored.PeerURLs})
		}
	}
	return members, nil
}
