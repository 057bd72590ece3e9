package phase

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"slices"

	"installer/internal/cluster"
	"installer/internal/component/kubelet"
	"installer/internal/endpoint"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/layout"
	"installer/internal/remote"
	"installer/internal/resource"
)

// An empty folder, such as a reset leaves, gives way to the link.
const linkKeysScript = `
mkdir -p "$1" "${2%/*}"
[ -L "$2" ] || [ ! -e "$2" ] || rmdir "$2"
ln -sfn "$1" "$2"`

// linkKeys gives a new node the link by which a cluster with another certificatesDir finds its keys in both places.
func linkKeys(g *Graph, h *host.Host) engine.Action {
	folder := path.Clean(g.Config.Get("certificatesDir"))
	if folder == "." || folder == layout.PKI {
		return engine.Sequence{}
	}
	apart := h.Probe(remote.Script("same folder", `[ "$1" -ef "$2" ] || echo apart`, folder, layout.PKI))
	change := engine.Change{Op: engine.Add, Kind: "link", Name: layout.PKI, Summary: "to " + folder}
	return resource.When(apart.Prints, change, h.Doing(remote.Script("link keys", linkKeysScript, folder, layout.PKI)))
}

// localProxies lists the static Pods by which Kubespray's workers reach the API, each with its configuration.
func localProxies() [][2]string {
	return [][2]string{
		{layout.Manifests + "/nginx-proxy.yml", "/etc/nginx/nginx.conf"},
		{layout.Manifests + "/haproxy.yml", "/etc/haproxy/haproxy.cfg"},
	}
}

// copyLocalProxy gives a new worker the API proxy that the others run, since kube-proxy looks for one on every node.
func copyLocalProxy(ctx context.Context, g *Graph, h *host.Host) error {
	if !g.Inherited() {
		return nil
	}
	models := cluster.Members(g.Workers())
	if len(models) == 0 {
		engine.Warn(ctx, "no worker of the cluster answers; if its workers run an API proxy, set that up on %s too", h.Name)
		return nil
	}
	model := models[max(0, slices.IndexFunc(models, func(h *host.Host) bool { return h.Facts.State.Inherited }))]
	running, err := kubelet.Inspect(ctx, model)
	if err != nil || !kubelet.OnLoopback(running.Server) {
		return err
	}
	for _, proxy := range localProxies() {
		if manifest, err := model.ReadFile(ctx, proxy[0]); err != nil {
			return err
		} else if manifest != "" {
			engine.Note(ctx, "copying the API proxy of %s", model.Name)
			return startLocalProxy(ctx, model, h, proxy, running.Server)
		}
	}
	engine.Warn(ctx, "%s reaches the API at %s, through a proxy that the installer does not know; "+
		"set that up on %s too if kube-proxy uses it", model.Name, running.Server, h.Name)
	return nil
}

func startLocalProxy(ctx context.Context, model, h *host.Host, files [2]string, server string) error {
	for _, file := range slices.Backward(files[:]) {
		content, err := model.ReadFile(ctx, file)
		if err == nil {
			err = h.Write(ctx, file, 0o644, content)
		}
		if err != nil {
			return fmt.Errorf("copying %s from %s: %w", file, model.Name, err)
		}
	}
	address, _ := url.Parse(server) // OnLoopback has
	if err := endpoint.AwaitAPI(ctx, h, address.Host); err != nil {
		return err
	}
	return kubelet.UseServer(ctx, h, server)
}
