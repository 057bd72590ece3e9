package system

import (
	"context"

	"installer/internal/host"
	"installer/internal/remote"
)

const rewriteScript = `
path=$(readlink -f -- "$1")
cp -a -- "$path" "$path.installer-new"
cat >"$path.installer-new"
sync "$path.installer-new"
mv -fT -- "$path.installer-new" "$path"`

// rewrite gives a file of the host's own new content, and keeps its mode, owner and label.
func rewrite(ctx context.Context, h *host.Host, path, content string) error {
	cmd := remote.Script("rewrite", rewriteScript, path)
	cmd.Stdin = []byte(content)
	return h.Do(ctx, cmd)
}
