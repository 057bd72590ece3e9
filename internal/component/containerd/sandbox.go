package containerd

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/remote"
	"installer/internal/resource"
)

const describeConfig = `[ ! -e "$1" ] || { stat -L -c '%a %u:%g' "$1"; exec cat "$1"; }`

// sandboxKeys returns where each version of the configuration keeps the image, newest first.
func sandboxKeys() [][]string {
	return [][]string{
		{"plugins", "io.containerd.cri.v1.images", "pinned_images", "sandbox"},
		{"plugins", "io.containerd.grpc.v1.cri", "sandbox_image"},
		{"plugins", "cri", "sandbox_image"},
	}
}

// SandboxImage returns the sandbox image that Service would write, or nothing if the inventory has none.
func SandboxImage(inv *inventory.Cluster) string {
	config, _ := expand(inv.Services.CRI.Config) // Service reports settings that cannot be read
	var image string
	for _, key := range sandboxKeys() {
		image = cmp.Or(image, lookup(config, key...))
	}
	return image
}

// Sandbox changes the sandbox image, and not another byte, in whatever config.toml the host has.
// It does nothing if the file names no image.
func Sandbox(h *host.Host, image string, guard resource.Guard) engine.Action {
	program := h.Program(name)
	description := h.Probe(remote.Script("describe", describeConfig, program.Config))
	previous := resource.NewPrevious(h, program.Service)
	return resource.Later(func(ctx context.Context) (engine.Action, error) {
		output, err := description.Read(ctx)
		if err != nil || output == "" || image == "" {
			return engine.Sequence{}, err
		}
		access, before, _ := strings.Cut(output, "\n")
		var config table
		if err := toml.Unmarshal([]byte(before), &config); err != nil {
			return nil, fmt.Errorf("reading %s: %w", program.Config, err)
		}
		after, err := withSandbox(before, image)
		if err != nil {
			return nil, fmt.Errorf("editing %s: %w", program.Config, err)
		}
		if owed, err := previous.Pending(ctx); err != nil || after == before && !owed {
			return engine.Sequence{}, err
		}
		var mode fs.FileMode
		var owner string
		if _, err := fmt.Sscanf(access, "%o %s", &mode, &owner); err != nil {
			return nil, fmt.Errorf("reading the mode of %s: %w", program.Config, err)
		}
		file := resource.File{Path: program.Config, Content: after, Mode: mode, Owner: owner, Secret: credentials.MatchString(after)}
		spec := running(h, file, cmp.Or(lookup(config, "grpc", "address"), defaultSocket), guard)
		spec.OnlyEdits = true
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
