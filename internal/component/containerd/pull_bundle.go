package containerd

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/remote"
	"installer/internal/resource"
)

//go:embed pull_ctr.sh
var ctrScript string

func ctr(args ...string) remote.Cmd { return remote.Script("ctr", ctrScript, args...) }

// importImage sends an image from the bundle and pins it, since nothing could pull it again.
func importImage(ctx context.Context, h *host.Host, name string) error {
	image, err := h.Bundle.Image(name, h.Facts.Arch)
	if err != nil {
		return err
	}
	engine.Note(ctx, "sending %s", name)
	archive := resource.BundleDir + "/" + jobName("image", name) + ".tar"
	layout := h.Bundle.Layout(name, image)
	defer layout.Close()
	if err := h.Upload(ctx, remote.File{Path: archive, Mode: 0o600, Content: layout}); err != nil {
		return err
	}
	defer resource.Discard(ctx, h, archive)
	cmd := ctr("import", name, archive)
	cmd.Job = jobName("import", name)
	if err := h.Do(ctx, cmd); err != nil {
		return err
	}
	return engine.Await(ctx, "the CRI plugin to list "+name, time.Minute, func(ctx context.Context) error {
		present, err := presentImages(ctx, h)
		if err == nil && !present[name] {
			return errors.New("it does not yet")
		}
		return err
	})
}

// forgetUnpinned takes out of present what the bundle holds and is not pinned: its import may have been cut short.
func forgetUnpinned(ctx context.Context, h *host.Host, present map[string]bool) error {
	if len(present) == 0 {
		return nil
	}
	output, err := h.Query(ctx, ctr("pinned"))
	pinned := strings.Fields(output)
	for name := range present {
		if _, missing := h.Bundle.Image(name, h.Facts.Arch); missing == nil && !slices.Contains(pinned, name) {
			delete(present, name)
		}
	}
	return err
}

// RequireBundled returns an error for each image that neither the host nor its bundle has.
func RequireBundled(ctx context.Context, h *host.Host, images []string) (failures []error) {
	var present map[string]bool
	for _, image := range images {
		_, missing := h.Bundle.Image(FullName(image), h.Facts.Arch)
		if missing != nil && present == nil {
			present, _ = presentImages(ctx, h) // where containerd does not run yet, it has none
		}
		if missing != nil && !present[FullName(image)] {
			failures = append(failures, missing)
		}
	}
	return failures
}

// UnpinOtherTags leaves the other versions of some images to the kubelet's garbage collection.
func UnpinOtherTags(ctx context.Context, h *host.Host, images []string) error {
	repository := func(name string) string { return name[:strings.LastIndex(name, ":")+1] }
	current, repositories := map[string]bool{}, map[string]bool{}
	for _, image := range images {
		current[FullName(image)], repositories[repository(FullName(image))] = true, true
	}
	output, err := h.Query(ctx, ctr("pinned"))
	outdated := slices.DeleteFunc(strings.Fields(output), func(name string) bool {
		return current[name] || !repositories[repository(name)] || slices.Contains(h.Bundle.OwnImages, name)
	})
	if err == nil && len(outdated) > 0 {
		err = h.Do(ctx, ctr(append([]string{"unpin"}, outdated...)...))
	}
	if err != nil {
		return fmt.Errorf("unpinning earlier images: %w", err)
	}
	return nil
}
