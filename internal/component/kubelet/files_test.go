package kubelet

import (
	"cmp"
	"fmt"
	"maps"
	"testing"

	"installer/internal/host/hosttest"
	"installer/internal/layout"
	"installer/internal/overlay"
)

const kubeconfig = "clusters:\n- cluster:\n    server: https://k8s.example.com:6443\n  name: default\n"

func TestEdit(t *testing.T) {
	const ours = "{config: {maxPods: 110, syncFrequency: 1m, readOnlyPort: 0}, flags: {node-ip: 192.0.2.11}}"
	for _, test := range []struct {
		name, wanted, server string
		live, want           map[string]string
	}{
		{name: "kubeadm's spelling is no difference", wanted: ours},
		{
			name: "a field changes and one goes", wanted: "{config: {maxPods: 50}, flags: {node-ip: 192.0.2.11}}",
			want: map[string]string{kubeadmConfig: "clusterDomain: cluster.local\nmaxPods: 50\n"},
		},
		{
			name: "a flag that we had set goes", wanted: "{config: {maxPods: 110, syncFrequency: 1m}}",
			want: map[string]string{flagsPath: "KUBELET_KUBEADM_ARGS=\"--node-labels=a=b,c=d\"\n"},
		},
		{
			name: "an adopted node loses nothing", wanted: "flags: {node-ip: 192.0.2.11}",
			live: map[string]string{recordPath: "", flagsPath: `KUBELET_KUBEADM_ARGS="--rotate-certificates --max-pods 50 --v=2"`},
			want: map[string]string{flagsPath: "KUBELET_KUBEADM_ARGS=\"--max-pods=50 --node-ip=192.0.2.11 --rotate-certificates=true --v=2\"\n"},
		},
		{
			name: "a repeated flag keeps its values in order", wanted: "flags: {node-ip: 192.0.2.11}",
			live: map[string]string{recordPath: "", flagsPath: flagsFile("--node-labels=c=d --v=2 --node-labels a=b --node-labels=e=f")},
			want: map[string]string{flagsPath: flagsFile("--node-ip=192.0.2.11 --node-labels=c=d --node-labels=a=b --node-labels=e=f --v=2")},
		},
		{
			name: "a repeated flag of ours becomes one", wanted: ours,
			live: map[string]string{flagsPath: flagsFile("--node-ip=192.0.2.11 --node-ip=192.0.2.99")},
			want: map[string]string{flagsPath: flagsFile("--node-ip=192.0.2.11")},
		},
		{
			name: "only the server moves", wanted: ours, server: "https://[2001:db8::11]:6443",
			want: map[string]string{layout.KubeletConf: "clusters:\n- cluster:\n    server: https://[2001:db8::11]:6443\n  name: default\n"},
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			live := map[string]string{
				recordPath: ours, layout.KubeletConf: kubeconfig,
				kubeadmConfig: "# by kubeadm\nmaxPods: 110\nsyncFrequency: 1m0s\nclusterDomain: cluster.local\n",
				flagsPath:     "KUBELET_KUBEADM_ARGS=\"--node-labels=a=b,c=d --node-ip=192.0.2.11\"\n",
			}
			maps.Copy(live, test.live)
			wanted, err := overlay.Parse(test.wanted)
			hosttest.WantEqual(t, err, nil)
			edited := func() map[string]string {
				files, err := edit(live, kubeadmConfig, nil, wanted, func(current string) string { return cmp.Or(test.server, current) })
				hosttest.WantEqual(t, err, nil)
				contents := map[string]string{}
				for _, file := range files {
					contents[file.Path] = file.Content
					hosttest.WantEqual(t, file.Secret, file.Path == layout.KubeletConf)
				}
				return contents
			}
			hosttest.WantEqual(t, fmt.Sprint(edited()), fmt.Sprint(test.want))
			maps.Copy(live, edited())
			hosttest.WantEqual(t, len(edited()), 0)
		})
	}
}

func TestEditNeverInventsAConfiguration(t *testing.T) {
	for _, config := range []string{"", "{broken"} {
		_, err := edit(map[string]string{kubeadmConfig: config}, kubeadmConfig, nil, overlay.Document{"config": overlay.Document{"maxPods": 1}}, nil)
		hosttest.WantError(t, err, "/var/lib/kubelet/config.yaml is missing or is not YAML", "kubeadm upgrade node phase kubelet-config")
	}
}
