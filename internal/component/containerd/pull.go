package containerd

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/remote"
)

const (
	parallelPulls = 4
	listImages    = `if command -v crictl >/dev/null; then crictl images --output json; else echo '{}'; fi`
)

// Pull fetches, or sends from the bundle, the images that the host lacks, several at once, and reports every failure.
// A missing image is not drift, since the kubelet deletes unused ones.
func Pull(h *host.Host, images func(context.Context) ([]string, error)) engine.Action {
	return engine.Funcs{
		OnCheck: func(ctx context.Context) ([]engine.Change, error) {
			wanted, err := images(ctx)
			if err != nil || len(wanted) == 0 {
				return nil, err
			}
			present, err := presentImages(ctx, h)
			if err == nil && h.Bundle != nil {
				err = forgetUnpinned(ctx, h, present)
			}
			if err != nil {
				return nil, err
			}
			var changes []engine.Change
			for _, image := range wanted {
				if full := FullName(image); !present[full] {
					present[full] = true
					changes = append(changes, engine.Change{Kind: "image", Name: image, Summary: "pull", Quiet: true})
				}
			}
			return changes, nil
		},
		OnApply: func(ctx context.Context, changes []engine.Change) error {
			failures := make([]error, len(changes))
			var group errgroup.Group
			group.SetLimit(parallelPulls)
			for i, change := range changes {
				group.Go(func() error {
					failures[i] = pull(ctx, h, change.Name)
					return nil
				})
			}
			return errors.Join(group.Wait(), errors.Join(failures...))
		},
	}
}

func pull(ctx context.Context, h *host.Host, image string) error {
	if h.Bundle != nil {
		if err := importImage(ctx, h, FullName(image)); err != nil {
			return fmt.Errorf("importing %s: %w", image, err)
		}
		return nil
	}
	engine.Note(ctx, "pulling %s", image)
	cmd := remote.Command("crictl", "pull", "--", image)
	cmd.Job = jobName("pull", image)
	err := h.Do(ctx, cmd)
	if exit, ok := errors.AsType[*remote.ExitError](err); ok && strings.TrimSpace(exit.Output) != "" {
		// crictl says it twice, the second time as a log line whose message ends in the cause.
		lines := strings.Split(strings.TrimSpace(exit.Output), "\n")
		cause := lines[len(lines)-1]
		if _, description, found := strings.Cut(cause, "desc = "); found {
			cause = strings.ReplaceAll(strings.TrimSuffix(description, `"`), `\"`, `"`)
		}
		err = errors.New(cause)
	}
	if err != nil {
		return fmt.Errorf("pulling %s: %w", image, err)
	}
	return nil
}

func jobName(verb, image string) string {
	return fmt.Sprintf("%s-%.8x", verb, sha256.Sum256([]byte(image)))
}

func presentImages(ctx context.Context, h *host.Host) (map[string]bool, error) {
	output, err := h.Query(ctx, remote.Script("crictl-images", listImages))
	if err != nil {
		return nil, err
	}
	var list struct {
		Images []struct{ RepoTags, RepoDigests []string }
	}
	if err := json.Unmarshal([]byte(output), &list); err != nil {
		return nil, fmt.Errorf("reading crictl's list of images: %w", err)
	}
	present := map[string]bool{}
	for _, image := range list.Images {
		for _, reference := range slices.Concat(image.RepoTags, image.RepoDigests) {
			present[reference] = true
		}
	}
	return present, nil
}

// FullName returns a reference as containerd lists it: with a registry, and with a digest or else a tag.
func FullName(image string) string {
	repository, digest, pinned := strings.Cut(image, "@")
	tag := "latest"
	if _, written, found := strings.Cut(path.Base(repository), ":"); found {
		repository, tag = strings.TrimSuffix(repository, ":"+written), written
	}
	registry, rest, found := strings.Cut(repository, "/")
	if !found || !strings.ContainsAny(registry, ".:") && registry != "localhost" {
		registry, rest = "docker.io", repository
	}
	if registry == "docker.io" && !strings.Contains(rest, "/") {
		rest = "library/" + rest
	}
	if pinned {
		return registry + "/" + rest + "@" + digest
	}
	return registry + "/" + rest + ":" + tag
}
