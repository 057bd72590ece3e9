// Package kubelet looks after a node's kubelet: its unit, its configuration and its health.
package kubelet

import (
	"context"
	_ "embed"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
	"installer/internal/kube"
	"installer/internal/kubeadmconfig"
	"installer/internal/layout"
	"installer/internal/overlay"
	"installer/internal/remote"
	"installer/internal/resource"
)

//go:embed kubelet.service
var unit string

const (
	unitPath      = "/etc/systemd/system/kubelet.service"
	kubeadmConfig = layout.KubeletDir + "/config.yaml"
	flagsPath     = layout.KubeletDir + "/kubeadm-flags.env"
	instancePath  = layout.KubeletDir + "/instance-config.yaml"
	// recordPath holds the fields and flags that we set, so that one which leaves the inventory can be removed.
	recordPath = layout.State + "/kubelet.yaml"
)

// Prepare readies the kubelet of a node that has yet to join. kubeadm starts it.
func Prepare(h *host.Host, inv *inventory.Cluster) engine.Action {
	state := h.Probe(remote.Command("systemctl", "show", "--property=UnitFileState,NeedDaemonReload", "kubelet.service"))
	disabled := state.Is(func(output string) bool {
		return !strings.Contains(output, "=enabled\n") || strings.Contains(output, "Reload=yes")
	})
	return engine.Sequence{
		resource.If(!h.Facts.State.Inherited, resource.NewFiles(h, "kubelet", resource.File{Path: unitPath, Content: unit})),
		records(h, inv),
		resource.When(disabled, engine.Change{Op: engine.Add, Kind: "service", Name: "kubelet", Summary: "enable"},
			h.Doing(remote.Command("systemctl", "enable", "--quiet", "kubelet.service"))),
	}
}

// Rollout says how a member's kubelet is restarted.
type Rollout struct {
	// Server gives the API server that the kubelet is to use, from the one that it uses now.
	Server func(current string) string
	// Healthy waits until the restarted kubelet has shown that it does its job.
	Healthy func(context.Context) error
	// Drained, if set, surrounds a change that running pods cannot follow.
	Drained resource.Guard
	// Load, if set, tells what the node's pods ask for.
	Load func(context.Context) (kube.Load, error)
	// Shared has the fields of the cluster's shared configuration that are not ours. One that we drop returns to that.
	Shared overlay.Document
}

// Service keeps a member's kubelet running with the inventory's settings.
func Service(h *host.Host, inv *inventory.Cluster, cluster kubeadmconfig.Cluster, rollout Rollout) engine.Action {
	probes, saved := map[string]*host.Probe{}, map[string]*host.Probe{}
	previous, configPath := resource.NewPrevious(h, "kubelet"), configPathOn(h)
	for _, path := range []string{configPath, flagsPath, layout.KubeletConf, recordPath} {
		probes[path] = h.Probe(host.Cat(path))
		saved[path] = h.Probe(host.Cat(previous.Path(path)))
	}
	service := resource.Later(func(ctx context.Context) (engine.Action, error) {
		live, err := readAll(ctx, probes)
		if err != nil {
			return nil, err
		}
		// Start from the files before an interrupted change: its keys are in no record yet, and would pass for the user's.
		before, err := readAll(ctx, saved)
		if err != nil {
			return nil, err
		}
		maps.DeleteFunc(before, func(_, content string) bool { return content == "" })
		onDisk := live[configPath]
		maps.Copy(live, before)
		base := overlay.Document{"config": overlay.Merge(cluster.KubeletDefaults(), nil, rollout.Shared)}
		edited, err := edit(live, configPath, base, withoutOwnFlags(h, wanted(h, inv), live[flagsPath]), rollout.Server)
		if err == nil {
			err = refuseUnread(h, edited)
		}
		if err != nil {
			return nil, err
		}
		for _, path := range slices.Sorted(maps.Keys(before)) {
			if !slices.ContainsFunc(edited, func(file resource.File) bool { return file.Path == path }) {
				edited = append(edited, kubeadmFile(path, before[path]))
			}
		}
		spec := resource.Service{Unit: "kubelet", Edited: edited, Healthy: rollout.Healthy}
		if spec.OnlyEdits = h.Facts.State.Inherited; !spec.OnlyEdits {
			spec.Files = []resource.File{{Path: unitPath, Content: unit}}
		}
		if i := slices.IndexFunc(edited, func(file resource.File) bool { return file.Path == configPath }); i >= 0 {
			change := newTransition(edited[i].Content, live[configPath], onDisk)
			if err := change.refuse(ctx, h, cluster, live[flagsPath]); err != nil {
				return nil, err
			}
			overcommits, err := change.overcommits(ctx, rollout)
			if err != nil {
				return nil, err
			}
			if overcommits || change.movesPods() {
				spec.Guard, spec.Drains = rollout.Drained, rollout.Drained != nil
			}
			if change.movesPods() {
				spec.BeforeStart = h.Doing(dropCheckpoints())
			}
		}
		return resource.NewService(h, spec), nil
	})
	return engine.Sequence{service, records(h, inv)}
}

func readAll(ctx context.Context, probes map[string]*host.Probe) (contents map[string]string, err error) {
	contents = map[string]string{}
	for path, probe := range probes {
		if contents[path], err = probe.Read(ctx); err != nil {
			return nil, err
		}
	}
	return contents, nil
}

func wanted(h *host.Host, inv *inventory.Cluster) overlay.Document {
	flags := kubeadmconfig.KubeletFlags(inv, h.Node)
	if h.Facts.State.Inherited { // preflight has seen that the Node has the right address
		delete(flags, "node-ip")
	}
	return overlay.Document{"config": overlay.Merge(kubeadmconfig.Kubelet(inv), nil, patchOf(h, inv)), "flags": flags}
}

// records are the patch, by which kubeadm keeps the node's own fields, and our note of what we set.
func records(h *host.Host, inv *inventory.Cluster) engine.Action {
	fields := patchOf(h, inv)
	var patch engine.Action = resource.NewFiles(h, "",
		resource.File{Path: layout.KubeletPatch, Content: overlay.Text(fields), Mode: 0o600})
	if len(fields) == 0 && h.Facts.State.Inherited {
		patch = resource.Quietly(patch)
	}
	record := resource.File{Path: recordPath, Content: overlay.Text(wanted(h, inv)), Mode: 0o600}
	return engine.Sequence{patch, resource.Quietly(resource.NewFiles(h, "", record))}
}

// Restart restarts the kubelet and waits until it serves.
func Restart(ctx context.Context, h *host.Host) error {
	err := resource.RestartUnit(ctx, h, "kubelet")
	if err == nil {
		err = AwaitServing(ctx, h)
	}
	return resource.WithJournal(ctx, h, "kubelet", err)
}

// Stop stops the kubelet. Its pods run on.
func Stop(ctx context.Context, h *host.Host) error {
	return h.Do(ctx, remote.Command("systemctl", "stop", "kubelet.service"))
}

// UpgradePaths returns the files that kubeadm's upgrade of a node rewrites.
func UpgradePaths() []string {
	return []string{kubeadmConfig, flagsPath, instancePath, layout.KubeletConf}
}

// CheckpointPaths returns what the kubelet notes of its pods' resources. One of another version or policy may refuse
// to start with them.
func CheckpointPaths() (paths []string) {
	for _, name := range []string{
		"cpu_manager_state", "memory_manager_state", "dra_manager_state", "device-plugins/kubelet_internal_checkpoint",
		"pod_status_manager_state", "allocated_pods_state", "actuated_pods_state",
	} {
		paths = append(paths, layout.KubeletDir+"/"+name)
	}
	return paths
}

// Started returns when the running kubelet started, by the host's clock.
func Started(ctx context.Context, h *host.Host) (time.Time, error) {
	output, err := h.Query(ctx, remote.Script("kubelet start time",
		`date +%s --date "$(TZ=UTC systemctl show --property=ExecMainStartTimestamp --value kubelet.service)"`))
	if err != nil {
		return time.Time{}, err
	}
	seconds, err := strconv.ParseInt(strings.TrimSpace(output), 10, 64)
	return time.Unix(seconds, 0), err
}
