package controlplane

import (
	"context"
	"fmt"
	"slices"
	"time"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/layout"
	"installer/internal/remote"
	"installer/internal/resource"
)

// restoreFilesScript puts back all that is saved under $1 but the manifests in $2. A file that was not there before
// stays: the old manifest does not name it, and it may hold a key.
const restoreFilesScript = `
[ -d "$1" ] || exit 0
cd "$1"
find . -type f ! -path ".$2/*" | while IFS= read -r saved; do
	target=${saved#.}
	cp -p "$saved" "$target.restored" && sync "$target.restored" && mv "$target.restored" "$target" || exit
done`

// Revert puts back the manifests and the API server's files from before an unfinished change,
// and waits until they are healthy. kubelet is nil unless that has changed with them.
func Revert(ctx context.Context, h *host.Host, kubelet *KubeletChange, timeout time.Duration) error {
	engine.Note(ctx, "putting back the old manifests")
	previous := Previous(h)
	output, err := h.Query(ctx, remote.Script("manifests", printManifests, previous.Path(layout.Manifests)))
	if err != nil {
		return err
	}
	old := splitManifests(output)
	saved := slices.DeleteFunc(Names(), func(component string) bool { return old[component] == "" })
	if keep, err := etcdHasMovedOn(ctx, h, old[Etcd]); err != nil {
		return err
	} else if keep {
		saved = slices.DeleteFunc(saved, func(component string) bool { return component == Etcd })
	}
	if err := h.Do(ctx, remote.Script("restore", restoreFilesScript, previous.Path(""), layout.Manifests)); err != nil {
		return err
	}
	if err := kubelet.restartAsBefore(ctx, h, saved, old, timeout); err != nil {
		return err
	}
	return previous.Forget(ctx)
}

// RevertAfter is Revert after a failure, which it returns with the outcome.
func RevertAfter(
	ctx context.Context, h *host.Host, kubelet *KubeletChange, timeout time.Duration, failure error,
) error {
	if ctx.Err() != nil {
		return failure
	}
	if err := Revert(ctx, h, kubelet, timeout); err != nil {
		// Only the failure's text is kept: it may be a Reverted of some part, which would pass for that of the whole.
		return fmt.Errorf("%s\nputting the old manifests back failed too: %w", failure.Error(), err)
	}
	return resource.Reverted{Cause: failure}
}

// etcdHasMovedOn reports whether an etcd of a later series runs.
// It may have raised the data's version, which the old one would refuse.
func etcdHasMovedOn(ctx context.Context, h *host.Host, old Manifest) (bool, error) {
	live, err := Live(ctx, h)
	if err != nil || !LaterSeries(live[Etcd].Tag(), old.Tag()) {
		return false, err
	}
	running, err := containers(ctx, h)
	return running[Etcd].running(), err
}
