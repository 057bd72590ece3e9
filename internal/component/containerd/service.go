package containerd

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strings"
	"time"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/remote"
	"installer/internal/resource"
)

const (
	startTimeout  = 2 * time.Minute
	registriesSet = "containerd-registries"
)

//go:embed try_pod.sh
var tryPodScript string

// Service configures and runs containerd. Only a change of config.toml, the proxy or the trusted CAs restarts it,
// inside guard if there is one.
func Service(h *host.Host, inv *inventory.Cluster, guard resource.Guard) engine.Action {
	if h.Facts.State.Inherited {
		return inheritedService(h, h.Sees(inv), guard)
	}
	files, err := render(inv.For(h.Node).Services.CRI, inv.Registry.Credentials...)
	if err != nil {
		return resource.Refused("%w", err)
	}
	files.config.Path = h.Program(name).Config
	return serve(h, inv, files, guard)
}

// serve leaves config.toml as it is if files has none.
func serve(h *host.Host, inv *inventory.Cluster, files rendered, guard resource.Guard) engine.Action {
	spec := serviceSpec(h, files.config, files.socket, guard)
	if files.config.Path == "" {
		spec.Edited = nil
	}
	spec.Files = environmentFiles(spec.Unit, inv)
	if guard != nil && h.Bundle == nil { // a bundle's sandbox image may have yet to come
		spec.Healthy = startsPods(h, files.socket, spec.Healthy)
	}
	return resource.HideDiffs(credentials, engine.Sequence{
		resource.NewFiles(h, registriesSet, append(files.live, nodeListFiles(inv)...)...),
		resource.NewService(h, spec),
	})
}

// startsPods adds a trial pod to a wait for health.
func startsPods(h *host.Host, socket string, answers func(context.Context) error) func(context.Context) error {
	return func(ctx context.Context) error {
		if err := answers(ctx); err != nil {
			return err
		}
		try := h.Doing(remote.Script("try a pod", tryPodScript, socket))
		return engine.Await(ctx, "containerd to start a pod", 30*time.Second, try)
	}
}

// serviceSpec lists the file as edited, not owned, so that Service and Sandbox never remove what the other wrote.
func serviceSpec(h *host.Host, config resource.File, socket string, guard resource.Guard) resource.Service {
	return resource.Service{
		Unit: h.Program(name).Service, Edited: []resource.File{config}, Guard: guard, Drains: guard != nil,
		Healthy: func(ctx context.Context) error {
			return engine.Await(ctx, "containerd's CRI plugin", startTimeout, func(ctx context.Context) error {
				return criAnswers(ctx, h, socket)
			})
		},
	}
}

// criAnswers looks at the plugin, since containerd runs on when the plugin refuses its settings.
func criAnswers(ctx context.Context, h *host.Host, socket string) error {
	plugins, err := h.Query(ctx, remote.Command("ctr", "--address", socket, "plugins", "list"))
	if err != nil {
		return err
	}
	for line := range strings.Lines(plugins) {
		fields := strings.Fields(line)
		if len(fields) < 3 || fields[0] != "io.containerd.grpc.v1" || fields[1] != "cri" {
			continue
		}
		if fields[len(fields)-1] == "ok" {
			return nil
		}
		// The cause is a courtesy: the failure stands without it.
		details, _ := h.Query(ctx, remote.Command("ctr", "--address", socket, "plugins", "list", "--detailed", "id==cri"))
		_, cause, _ := strings.Cut(details, "Message:")
		cause, _, _ = strings.Cut(cause, "\n")
		return engine.Final(fmt.Errorf("containerd's CRI plugin failed to load: %s", strings.TrimSpace(cause)))
	}
	return engine.Final(errors.New("containerd runs without its CRI plugin; see disabled_plugins in " +
		h.Program(name).Config))
}
