package criconfig_test

import (
	"reflect"
	"slices"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"installer/internal/criconfig"
)

func parse(t *testing.T, text string) map[string]any {
	t.Helper()
	document := map[string]any{}
	if err := toml.Unmarshal([]byte(text), &document); err != nil {
		t.Fatal(err)
	}
	return document
}

func TestToVersion2(t *testing.T) {
	for name, c := range map[string]struct {
		given, want  string
		untranslated []string
	}{
		"nothing": {},
		"version 3": {given: `version = 3
			[plugins.'io.containerd.cri.v1.images']
			snapshotter = 'zfs'
			use_local_image_pull = true
			concurrent_layer_fetch_buffer = 0
			pinned_images = {sandbox = 'a/pause:1', agent = 'a/agent:1'}
			registry = {config_path = '', mirrors = {'a.example/b' = {endpoint = ['http://m']}}}
			[plugins.'io.containerd.cri.v1.runtime']
			enable_selinux = true
			stats_collect_period = '2s'
			cni = {bin_dir = '', bin_dirs = ['/cni']}
			containerd.runtimes.kata = {sandboxer = 'shim', options = {}}
			[plugins.'io.containerd.monitor.task.v1.cgroups']
			no_prometheus = true`,
			want: `version = 2
			[plugins.'io.containerd.cri.v1.images']
			use_local_image_pull = true
			concurrent_layer_fetch_buffer = 0
			pinned_images.agent = 'a/agent:1'
			[plugins.'io.containerd.cri.v1.runtime']
			stats_collect_period = '2s'
			[plugins.'io.containerd.grpc.v1.cri']
			sandbox_image = 'a/pause:1'
			enable_selinux = true
			cni.bin_dir = '/cni'
			registry.mirrors.'a.example/b'.endpoint = ['http://m']
			containerd = {snapshotter = 'zfs', runtimes.kata.sandbox_mode = 'shim'}
			[plugins.'io.containerd.monitor.v1.cgroups']
			no_prometheus = true`,
			untranslated: []string{
				`plugins."io.containerd.cri.v1.images".pinned_images.agent`,
				`plugins."io.containerd.cri.v1.runtime".stats_collect_period`,
			},
		},
		"version 4": {given: `version = 4
			[plugins]
			'io.containerd.server.v1.grpc' = {gid = 7, max_recv_message_size = 1}
			'io.containerd.server.v1.grpc-tcp' = {address = ':1', max_recv_message_size = 2}
			'io.containerd.server.v1.metrics'.address = ':2'`,
			want: `version = 2
			grpc = {gid = 7, tcp_address = ':1', max_recv_message_size = 1}
			metrics.address = ':2'`,
		},
		"both versions": {given: `[plugins]
			'io.containerd.cri.v1.images'.pinned_images.sandbox = 'new'
			'io.containerd.cri.v1.runtime' = {containerd.runtimes = {}, cni.bin_dirs = ['/a', '/b']}
			'io.containerd.grpc.v1.cri' = {sandbox_image = 'old', cni = {}}`,
			want:         `plugins.'io.containerd.grpc.v1.cri' = {sandbox_image = 'old', cni.bin_dirs = ['/a', '/b']}`,
			untranslated: []string{`plugins."io.containerd.cri.v1.runtime".cni.bin_dirs`},
		},
	} {
		given := parse(t, c.given)
		got, untranslated := criconfig.ToVersion2(given)
		if want := parse(t, c.want); !reflect.DeepEqual(got, want) || !slices.Equal(untranslated, c.untranslated) {
			t.Errorf("%s: got\n%v, leaving %q; want\n%v, leaving %q", name, got, untranslated, want, c.untranslated)
		}
		if again, _ := criconfig.ToVersion2(got); !reflect.DeepEqual(again, got) {
			t.Errorf("%s: a second translation gives %v", name, again)
		}
		if !reflect.DeepEqual(given, parse(t, c.given)) {
			t.Errorf("%s: the input has changed", name)
		}
	}
}
