package controlplane

import (
	"context"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/remote"
)

// Restart restarts components with the manifests that they have, and waits until they are healthy.
func Restart(ctx context.Context, h *host.Host, components []string, timeout time.Duration) error {
	return restart(ctx, h, components, nil, timeout)
}

// restart lets the API server finish its requests and send its clients away before its etcd goes.
// A manifest is only ever replaced, never absent, so a kill at any point leaves a node that starts.
func restart(ctx context.Context, h *host.Host, components []string, manifests map[string]Manifest, timeout time.Duration) error {
	before, err := containers(ctx, h)
	if err != nil {
		return err
	}
	replaced := map[string]container{}
	for _, component := range components {
		replaced[component] = before[component]
	}
	if slices.Contains(components, APIServer) {
		if err := dismissClients(ctx, h, before[APIServer]); err != nil {
			return err
		}
	}
	others := slices.DeleteFunc([]string{APIServer, ControllerManager, Scheduler}, func(name string) bool { return !slices.Contains(components, name) })
	if err := swap(ctx, h, others, manifests, before); err != nil {
		return err
	}
	if slices.Contains(components, Etcd) {
		if err := swapEtcd(ctx, h, manifests[Etcd], before); err != nil {
			return err
		}
	}
	w := newWatch(h, replaced)
	w.interimOutdated = manifests[Etcd] != "" && !strings.Contains(string(manifests[Etcd]), interimMark)
	return w.await(ctx, timeout)
}

// swap places the components' manifests, where it has one, and stops their containers.
func swap(ctx context.Context, h *host.Host, components []string, manifests map[string]Manifest, before map[string]container) error {
	var ids []string
	for _, component := range components {
		engine.Note(ctx, "restarting %s", component)
		if manifests[component] != "" {
			if err := place(ctx, h, component, manifests[component]); err != nil {
				return err
			}
		}
		if before[component].running() {
			ids = append(ids, before[component].ID)
		}
	}
	return stop(ctx, h, ids...)
}

// The kubelet removes the folder of Pod $1 once it has forgotten the Pod. Giving up costs only time.
const podGoneScript = `
tries=50
while [ -d "/var/lib/kubelet/pods/$1" ] && [ $((tries -= 1)) -gt 0 ]; do sleep 0.1; done`

// swapEtcd gets etcd started before the API server. The kubelet puts off a Pod for 10 to 15 s if its namesake is still ending,
// and an API server that listens but lacks its etcd stalls the kubelet further. So an interim manifest ends the old Pod,
// and the real one, which follows when that is gone, starts at once.
func swapEtcd(ctx context.Context, h *host.Host, manifest Manifest, before map[string]container) error {
	first, oldPod := manifest, before[Etcd].Labels.Pod
	if manifest != "" && oldPod != "" && before[Etcd].running() {
		var err error
		if first, err = manifest.interim(); err != nil {
			return err
		}
	}
	if err := swap(ctx, h, []string{Etcd}, map[string]Manifest{Etcd: first}, before); err != nil || first == manifest {
		return err
	}
	if _, err := h.Query(ctx, remote.Script("pod gone", podGoneScript, oldPod)); err != nil {
		return err
	}
	return place(ctx, h, Etcd, manifest)
}

// interimMark is a terminationMessagePath, since that shows in crictl's list of containers, and a Pod's annotation does not.
const interimMark = "/dev/installer-interim"

// interim works as the manifest does, but is another Pod to the kubelet.
func (m Manifest) interim() (Manifest, error) {
	var pod corev1.Pod
	if err := yaml.Unmarshal([]byte(m), &pod); err != nil {
		return "", err
	}
	for i := range pod.Spec.Containers {
		pod.Spec.Containers[i].TerminationMessagePath = interimMark
	}
	text, err := yaml.Marshal(pod)
	return Manifest(text), err
}

// place writes through a hidden name: the kubelet would take any other file in the folder for a second Pod.
func place(ctx context.Context, h *host.Host, component string, manifest Manifest) error {
	cmd := remote.Script("place", `umask 077; new=${1%/*}/.new; cat >"$new"; sync "$new"; mv "$new" "$1"`, manifestPath(component))
	cmd.Stdin = []byte(manifest)
	return h.Do(ctx, cmd)
}
