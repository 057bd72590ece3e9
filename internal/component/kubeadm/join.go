package kubeadm

import (
	"context"
	_ "embed"
	"errors"
	"strings"

	"installer/internal/catalog"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/remote"
	"installer/internal/secret"
)

//go:embed join.sh
var joinScript string

// Invitation is what a node needs in order to join.
type Invitation struct {
	Endpoint string
	CA       []byte
	Token    secret.Value
}

// Join runs kubeadm join. A control plane needs CopyAuthorities first, and its health is the caller's to wait for.
func Join(ctx context.Context, h *host.Host, inv *inventory.Cluster, invitation Invitation) error {
	discovery := kubeadmconfig.Discovery(invitation.Endpoint, invitation.CA, invitation.Token)
	if err := h.Write(ctx, kubeadmconfig.DiscoveryPath, 0o600, discovery); err != nil {
		return err
	}
	engine.Note(ctx, "kubeadm join")
	args := []string{configPath, h.Path(layout.Kubeadm), "join", "--config", configPath}
	cmd := remote.Script("kubeadm join", joinScript, append(args, skipping(inv, catalog.Join, "wait-control-plane")...)...)
	cmd.Name, cmd.Job, cmd.Stdin = "kubeadm join", job, []byte(kubeadmconfig.Join(inv, h.Node, invitation.Token))
	return h.Do(ctx, cmd)
}

// BeginJoin records that whatever the host holds of a cluster from now on is an unfinished join of ours.
func BeginJoin(ctx context.Context, h *host.Host) error {
	return h.Write(ctx, joiningPath, 0o644, "join\n")
}

// AwaitEarlier waits for a command that an interrupted run left behind, and reports whether it succeeded.
func AwaitEarlier(ctx context.Context, h *host.Host) (bool, error) {
	engine.Note(ctx, "waiting for the kubeadm of an earlier run")
	result, err := h.Query(ctx, remote.AwaitJob(job))
	return strings.TrimSpace(result) == "ok", err
}

// Abort ends the command, the hooks or the plugin's shell step in progress.
func Abort(ctx context.Context, h *host.Host) error {
	return errors.Join(
		h.Do(ctx, remote.StopJob(job)),
		h.Do(ctx, remote.StopJobs(hooksJobs, "")),
		h.Do(ctx, remote.StopJobs(remote.PluginJobs, "")),
	)
}

// CopyAuthorities hands the CAs and the service-account key from one control plane to another over SSH,
// so that they never lie in the cluster as kubeadm's uploaded certificates would.
func CopyAuthorities(ctx context.Context, from, to *host.Host, cluster kubeadmconfig.Cluster) error {
	pack := append([]string{"tar", "-C", layout.PKI, "--dereference", "-cf", "-"}, cluster.Authorities()...)
	archive, err := from.Query(ctx, remote.Command(pack...))
	if exit := (*remote.ExitError)(nil); errors.As(err, &exit) {
		return errors.New("the cluster's CA keys are not all in " + layout.PKI + " on " + from.Name)
	} else if err != nil {
		return err
	}
	cmd := remote.Script("unpack authorities", `mkdir -p "$1"; tar -C "$1" -xpf -`, layout.PKI)
	cmd.Stdin = []byte(archive)
	if err := to.Do(ctx, cmd); err != nil {
		return err
	}
	retired, err := from.ReadFile(ctx, layout.Retired)
	if err != nil || retired == "" {
		return err
	}
	return to.Write(ctx, layout.Retired, 0o644, retired)
}
