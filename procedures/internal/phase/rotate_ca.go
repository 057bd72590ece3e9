package phase

import (
	"context"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"installer/internal/engine"
	"installer/internal/keys"
	"installer/internal/kube"
	"installer/internal/secretfile"
)

// PublishAuthorities has all that pods and joining nodes read hold the stage's CAs.
func PublishAuthorities(r *Rotation) {
	accepted, drops := r.Keys.Accepted(keys.ClusterCA, r.stage), r.stage == keys.Drop
	change := engine.Change{Kind: "ConfigMaps", Name: "kube-root-ca.crt and cluster-info", Summary: "publish both CAs"}
	if drops {
		change.Name = "kube-root-ca.crt, cluster-info and extension-apiserver-authentication"
		change.Summary = "remove the old CAs"
	}
	only := func(name string) func(string) string {
		return func(string) string { return r.Keys.New[name].Public }
	}
	publish := func(ctx context.Context, client *kube.Client) error {
		err := client.EditConfigMap(ctx, metav1.NamespacePublic, "cluster-info", map[string]func(string) string{
			"kubeconfig": func(text string) string { return keys.WithAuthorities(text, accepted) },
		})
		if err == nil && drops { // the API servers only ever add to it
			err = client.EditConfigMap(ctx, metav1.NamespaceSystem, "extension-apiserver-authentication",
				map[string]func(string) string{
					"client-ca-file": only(keys.ClusterCA), "requestheader-client-ca-file": only(keys.ProxyCA),
				})
		}
		if err != nil {
			return err
		}
		return engine.Await(ctx, "the CAs to reach every namespace", 5*time.Minute, func(ctx context.Context) error {
			return client.PublishesCA(ctx, accepted)
		})
	}
	r.then("publish", &engine.Task{Change: change, Do: func(ctx context.Context) error {
		return r.WithAPI(ctx, func(client *kube.Client) error { return publish(ctx, client) })
	}})
}

// RefreshKubeconfig returns the phase that gives a file on this machine the stage's credentials.
func RefreshKubeconfig(path string) func(*Rotation) {
	return func(r *Rotation) {
		r.then("kubeconfig", localKubeconfig(r.Cluster, r.Live.Cluster, path, secretfile.Draft)).
			Foreseeing(engine.Change{Kind: "kubeconfig", Name: path, Summary: "refresh"})
	}
}

// ListDoomed says which kubeconfigs end with the old CA. It is a step so that both a plan and a run show it.
func ListDoomed(r *Rotation) {
	const others = "those that `installer kubeconfig` has printed, a federation's, and every other copy"
	var changes []engine.Change
	for _, name := range append(slices.Clone(r.Doomed), others) {
		changes = append(changes, engine.Change{Op: engine.Delete, Kind: "kubeconfig", Name: name, Summary: "stops working"})
	}
	r.then("other kubeconfigs", engine.Wait("notice", func(ctx context.Context) error {
		engine.Warn(ctx, "these kubeconfigs stop working; `installer kubeconfig` prints new ones:\n  %s",
			strings.Join(append(slices.Clone(r.Doomed), others), "\n  "))
		return nil
	})).Foreseeing(changes...)
}
