package host

import (
	"context"
	"strings"

	"installer/internal/remote"
)

// A file may go away in between, as a pruned one does.
const readInFoldersScript = `root=$1
shift
for pattern; do
	for file in "$root"/*/$pattern; do
		[ -f "$file" ] || continue
		if tr -d '\000' <"$file"; then
			printf '\000%s\000' "$file"
		elif [ -e "$file" ]; then
			exit 1
		fi
	done
done`

// ReadInFolders returns, by path, the text files that match a shell pattern in any of the folders in root.
func (h *Host) ReadInFolders(ctx context.Context, root string, patterns ...string) (map[string]string, error) {
	cmd := remote.Script("read in folders", readInFoldersScript, append([]string{root}, patterns...)...)
	output, err := h.Query(ctx, cmd)
	if err != nil {
		return nil, err
	}
	files := map[string]string{}
	for fields := strings.Split(output, "\x00"); len(fields) > 1; fields = fields[2:] {
		files[fields[1]] = fields[0]
	}
	return files, nil
}
