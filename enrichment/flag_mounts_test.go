package enrichment

import (
	"fmt"
	"strings"
	"testing"

	"installer/internal/host/hosttest"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
)

func TestAPathInAFlagIsMounted(t *testing.T) {
	const own = ", extraVolumes: [{name: own, hostPath: /host, mountPath: '{{ \"/srv/\" }}'}]"
	for _, c := range []struct{ version, section, fields, want string }{
		{"v1.33.4", "apiServer", "extraArgs: {token_auth_file: '/srv/{{ env.N }}'}", "/srv/50 File true"},
		{"v1.33.4", "apiServer", "extraArgs: {token-auth-file: /srv/a, client-ca-file: /srvx/b}" + own, "/srvx/b File true"},
		{"v1.33.4", "apiServer", "extraArgs: {tls-sni-cert-key: ['/a/c,/a/k:x.io,y.io', '/a/c,/a/k']}", "/a/c File true /a/k File true"},
		{"v1.33.4", "apiServer", "extraArgs: {debug-socket-path: /run/api/debug}", "/run/api DirectoryOrCreate <nil>"},
		{"v1.33.4", "apiServer", "extraArgs: {client-ca-file: /etc/kubernetes/pki/a, etcd-prefix: /a, audit-log-path: /dev/stdout}", ""},
		{"v1.30.3", "controllerManager", "extraArgs: {root-ca-file: /etc/pki/a, kubeconfig: /etc/kubernetes/controller-manager.conf}", ""},
		{"v1.31.4", "controllerManager", "extraArgs: {root-ca-file: /etc/pki/a, flex-volume-plugin-dir: /opt/flex}", "/etc/pki/a File true"},
		{"v1.33.4", "controllerManager", "extraArgs: {cloud-provider: external, cloud-config: /c, leader-migration-config: /l}", ""},
		{"v1.30.3", "apiServer", "extraArgs: {cloud-config: /c}", ""},
		{"v1.29.4", "apiServer", "extraArgs: {cloud_provider: gce, cloud-config: /c}", "/c File true"},
		{"v1.29.4", "controllerManager", "extraArgs: {cloud-provider: external, external-cloud-volume-plugin: gce, cloud-config: /c}", "/c File true"},
		{"v1.33.4", "controllerManager", "extraArgs: {enable-leader-migration: true, leader-migration-config: /l}", "/l File true"},
		{"v1.33.4", "apiServer", "extraArgs: {audit-webhook-config-file: /w}", "/w File true"},
		{"v1.33.4", "scheduler", "extraArgs: {config: /s, kubeconfig: /k}", "/s File true"},
		{"v1.33.4", "scheduler", "extraArgs: {client-ca-file: /etc/kubernetes/pki/ca.crt}", "/etc/kubernetes/pki/ca.crt File true"},
	} {
		loaded := expect(t, kubeadm(c.version, c.section+": {"+c.fields+"}"))
		var got []string
		for _, item := range overlay.Get[[]any](loaded.Cluster.Services.Kubeadm, c.section, "extraVolumes") {
			if volume := item.(overlay.Document); strings.HasPrefix(volume["name"].(string), kubeadmconfig.FileVolumePrefix) {
				got = append(got, fmt.Sprint(volume["mountPath"], " ", volume["pathType"], " ", volume["readOnly"]))
			}
		}
		hosttest.WantEqual(t, fmt.Sprint(c.fields, got, loaded.Warnings), c.fields+"["+c.want+"] []")
	}
}

func TestPathsThatAreNotMountedGetAWarning(t *testing.T) {
	for fields, want := range map[string]string{
		"apiServer: {extraArgs: {token-auth-file: tokens.csv}}":          "warning: is no absolute path",
		"etcd: {local: {extraArgs: {log-outputs: 'stderr,/etc/a.log'}}}": "warning: stays inside the container, since it would take mounting all of /etc;",
		"etcd: {local: {extraArgs: {wal-dir: /wal}}}":                    "warning: lies outside etcd.local.dataDir",
		"etcd: {local: {dataDir: /d, extraArgs: {wal-dir: /d/wal}}}":     "",
	} {
		wantProblem(t, kubeadm("v1.33.4", fields), want)
	}
}
