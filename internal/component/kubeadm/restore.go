package kubeadm

import (
	"cmp"
	"context"
	_ "embed"
	"strings"

	"installer/internal/catalog"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/remote"
)

//go:embed set_aside.sh
var setAsideScript string

// BeginRestore records that only a restore may make the host a member again.
func BeginRestore(ctx context.Context, h *host.Host) error {
	return h.Write(ctx, joiningPath, 0o644, host.Restoring+"\n")
}

// EtcdFolders are where a node's etcd data will be after a restore, and where it has been. A worker has neither.
type EtcdFolders struct{ Next, Former string }

// SetAside stops a node, saves its etcd data, /etc/kubernetes and the other files in a folder, and then wipes it.
// The operator's own static Pods stay. It reports whether there was anything to save.
func SetAside(ctx context.Context, h *host.Host, folder string, etcd EtcdFolders, others ...string) (bool, error) {
	return setAside(ctx, h, BeginRestore, folder, etcd, others)
}

// SetAsideToJoin is SetAside for a control plane that then joins the cluster as a new one would.
func SetAsideToJoin(ctx context.Context, h *host.Host, folder, etcdFolder string) (bool, error) {
	return setAside(ctx, h, BeginJoin, folder, EtcdFolders{Former: etcdFolder}, nil)
}

func setAside(
	ctx context.Context, h *host.Host, begin func(context.Context, *host.Host) error,
	folder string, etcd EtcdFolders, others []string,
) (bool, error) {
	// An interrupted run's kubeadm may be waiting for a cluster that is gone; its other jobs must end by themselves.
	const setAsideJob = "set-aside"
	err := h.Do(ctx, remote.StopJob(job), remote.StopJobs(hooksJobs, ""),
		remote.AwaitJob(setAsideJob), remote.AwaitJob("wipe"))
	if err != nil {
		return false, err
	}
	if err := begin(ctx, h); err != nil {
		return false, err
	}
	cmd := host.TreeScript("set aside", setAsideScript, append([]string{folder, etcd.Next, etcd.Former}, others...)...)
	cmd.Name, cmd.Job = "set aside in "+folder, setAsideJob
	output, err := h.Run(ctx, cmd)
	if err != nil {
		return false, err
	}
	return strings.TrimSpace(output) == "saved", h.Do(ctx, wipe(cmp.Or(etcd.Next, etcd.Former)))
}

// StartRestored is StartInit for a control plane that has been given the cluster's CAs and etcd's data.
func StartRestored(ctx context.Context, h *host.Host, inv *inventory.Cluster, cluster kubeadmconfig.Cluster) error {
	if err := h.Write(ctx, configPath, 0o600, kubeadmconfig.Init(inv, cluster, h.Node)); err != nil {
		return err
	}
	engine.Note(ctx, "kubeadm init")
	return initPhases(ctx, h, inv, "certs", "kubeconfig", "etcd", "control-plane", "kubelet-start")
}

// CompleteRestored is CompleteInit without what the restored data holds. The configuration is stored again
// because a backup from the middle of an upgrade may hold that of the later version.
func CompleteRestored(ctx context.Context, h *host.Host, inv *inventory.Cluster) error {
	engine.Note(ctx, "kubeadm init: configuration")
	// A phase of its own: an init that skips the add-ons would store them as disabled, and upgrades would skip them too.
	err := run(ctx, h, h.Path(layout.Kubeadm), catalog.Init,
		"init", "phase", "upload-config", "all", "--config", configPath)
	if err != nil {
		return err
	}
	// A late patch's kubeadm issues the API server a kubelet client certificate with no group. Only bootstrap-token
	// binds its name to a role, and the backup may be from before that.
	return initPhases(ctx, h, inv, "mark-control-plane", "bootstrap-token", "kubelet-finalize")
}
