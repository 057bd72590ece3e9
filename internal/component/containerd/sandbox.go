package containerd

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/overlay"
	"installer/internal/remote"
	"installer/internal/resource"
)

const describeConfig = `[ ! -e "$1" ] || { stat -L -c '%a %u:%g' "$1"; exec cat "$1"; }`

// sandboxKeys returns where each version of the configuration keeps the image, newest first.
func sandboxKeys() [][]string {
	return [][]string{
		{"plugins", imagesPlugin, "pinned_images", "sandbox"},
		{"plugins", "io.containerd.grpc.v1.cri", "sandbox_image"},
		{"plugins", "cri", "sandbox_image"},
	}
}

// SandboxImage returns the sandbox image that Service would write, or nothing if the inventory has none.
// A pool may have its own, so for one node's, pass what Cluster.For returns.
func SandboxImage(inv *inventory.Cluster) string {
	config, _ := expand(inv.Services.CRI.Config) // Service reports settings that cannot be read
	var image string
	for _, key := range sandboxKeys() {
		image = cmp.Or(image, overlay.Get[string](config, key...))
	}
	return image
}

// Sandbox changes the sandbox image, and not another byte, in whatever config.toml the host has.
// It does nothing if the file names no image.
func Sandbox(h *host.Host, image string, guard resource.Guard) engine.Action {
	guarded := func(spec *resource.Service, _ string) { spec.Guard, spec.Drains = guard, guard != nil }
	return resource.If(image != "", edit(h, image, guarded))
}

// edit restarts containerd if that is pending, or if its configuration names another sandbox image than the one given.
func edit(h *host.Host, image string, adjust func(spec *resource.Service, socket string)) engine.Action {
	program := h.Program(name)
	description := h.Probe(remote.Script("describe", describeConfig, program.Config))
	previous := resource.NewPrevious(h, program.Service)
	return resource.Later(func(ctx context.Context) (engine.Action, error) {
		output, err := description.Read(ctx)
		if err != nil {
			return nil, err
		}
		access, before, _ := strings.Cut(output, "\n")
		var config table
		if err := toml.Unmarshal([]byte(before), &config); err != nil {
			return nil, fmt.Errorf("reading %s: %w", program.Config, err)
		}
		after := before
		if image != "" {
			if after, err = withSandbox(before, image); err != nil {
				return nil, fmt.Errorf("editing %s: %w", program.Config, err)
			}
		}
		if pending, err := previous.Pending(ctx); err != nil || after == before && !pending {
			return engine.Sequence{}, err
		}
		file := resource.File{Path: program.Config, Content: after, Secret: credentials.MatchString(after)}
		socket := socketOf(config)
		spec := serviceSpec(h, file, socket, nil)
		if spec.OnlyEdits = true; after == before {
			spec.Edited = nil
		} else if _, err := fmt.Sscanf(access, "%o %s", &spec.Edited[0].Mode, &spec.Edited[0].Owner); err != nil {
			return nil, fmt.Errorf("reading the mode of %s: %w", program.Config, err)
		}
		adjust(&spec, socket)
		return resource.NewService(h, spec), nil
	})
}

// withSandbox quotes the image as render does, so that a file of ours stays equal to what render gives.
func withSandbox(config, image string) (string, error) {
	line, err := toml.Marshal(table{"k": image})
	if err != nil {
		return "", err
	}
	quoted := strings.TrimSpace(strings.TrimPrefix(string(line), "k = "))

	var stale []unstable.Range
	var visit func(path []string, entry *unstable.Node)
	visit = func(path []string, entry *unstable.Node) {
		path = slices.Concat(path, keyParts(entry))
		value := entry.Value()
		isSandbox := slices.ContainsFunc(sandboxKeys(), func(key []string) bool { return slices.Equal(key, path) })
		if value.Kind == unstable.InlineTable {
			for children := value.Children(); children.Next(); {
				visit(path, children.Node())
			}
		} else if isSandbox && value.Kind == unstable.String && string(value.Data) != image {
			stale = append(stale, value.Raw)
		}
	}
	var parser unstable.Parser
	var section []string
	for parser.Reset([]byte(config)); parser.NextExpression(); {
		if expression := parser.Expression(); expression.Kind == unstable.KeyValue {
			visit(section, expression)
		} else {
			section = keyParts(expression)
		}
	}
	for _, at := range slices.Backward(stale) {
		config = config[:at.Offset] + quoted + config[at.Offset+at.Length:]
	}
	return config, parser.Error()
}

func keyParts(node *unstable.Node) []string {
	var parts []string
	for key := node.Key(); key.Next(); {
		parts = append(parts, string(key.Node().Data))
	}
	return parts
}

// PauseImage returns a pause image that the host already has, the inventory's if it can, or nothing.
func PauseImage(ctx context.Context, h *host.Host, inv *inventory.Cluster) (string, error) {
	present, err := presentImages(ctx, h)
	if image := SandboxImage(inv.For(h.Node)); image != "" && present[FullName(image)] {
		return image, nil
	}
	for _, image := range slices.Backward(slices.Sorted(maps.Keys(present))) {
		if strings.HasPrefix(path.Base(image), "pause:") {
			return image, nil
		}
	}
	return "", err
}
