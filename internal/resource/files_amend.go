package resource

import (
	"context"
	"fmt"

	"installer/internal/host"
	"installer/internal/remote"
)

// Amended returns somebody else's file with new content, and with the mode and owner that it has.
func Amended(ctx context.Context, h *host.Host, path, content string) (File, error) {
	description, err := h.Query(ctx, remote.Script("describe", describeFile, path))
	if err != nil {
		return File{}, err
	}
	file := File{Path: path, Content: content}
	var user, group, uid, gid string
	if _, err := fmt.Sscanf(description, "%o %s %s %s %s", &file.Mode, &user, &group, &uid, &gid); err != nil {
		return File{}, fmt.Errorf("the mode and owner of %s: %w", path, err)
	}
	file.Owner = user + ":" + group
	if user == "UNKNOWN" || group == "UNKNOWN" { // stat's word for an ID with no name
		file.Owner = uid + ":" + gid
	}
	return file, nil
}
