package criconfig

import (
	"fmt"
	"slices"
	"strings"
)

const (
	cri     = "plugins/io.containerd.grpc.v1.cri"
	runtime = "plugins/io.containerd.cri.v1.runtime"
	images  = "plugins/io.containerd.cri.v1.images"
	server  = "plugins/io.containerd.server.v1."
)

// move takes a setting, or a table with all in it, to its place in version 2. With no place, it stays.
// A slash separates the parts of a name, and * is any one part.
type move struct{ from, to string }

// moves lists the exceptions before their tables.
func moves() []move {
	return []move{
		{runtime + "/stats_collect_period", ""}, // in version 2, that name is the images' setting
		{runtime + "/containerd/runtimes/*/sandboxer", cri + "/containerd/runtimes/*/sandbox_mode"},
		{runtime, cri},

		{images + "/pinned_images/sandbox", cri + "/sandbox_image"},
		{images + "/snapshotter", cri + "/containerd/snapshotter"},
		{images + "/disable_snapshot_annotations", cri + "/containerd/disable_snapshot_annotations"},
		{images + "/discard_unpacked_layers", cri + "/containerd/discard_unpacked_layers"},
		{images + "/registry", cri + "/registry"},
		{images + "/image_decryption", cri + "/image_decryption"},
		{images + "/max_concurrent_downloads", cri + "/max_concurrent_downloads"},
		{images + "/image_pull_progress_timeout", cri + "/image_pull_progress_timeout"},
		{images + "/image_pull_with_sync_fs", cri + "/image_pull_with_sync_fs"},
		{images + "/stats_collect_period", cri + "/stats_collect_period"},
		{images + "/use_local_image_pull", images + "/use_local_image_pull"}, // containerd 1 has no other way to pull
		{images, ""},

		{"plugins/io.containerd.monitor.container.v1.restart", "plugins/io.containerd.internal.v1.restart"},
		{"plugins/io.containerd.monitor.task.v1.cgroups", "plugins/io.containerd.monitor.v1.cgroups"},

		{server + "grpc", "grpc"},
		{server + "ttrpc", "ttrpc"},
		{server + "debug", "debug"},
		{server + "metrics", "metrics"},
		{"plugins/io.containerd.metrics.v1.grpc-prometheus", "metrics"},
		{server + "grpc-tcp/address", "grpc/tcp_address"},
		{server + "grpc-tcp/tls_ca", "grpc/tcp_tls_ca"},
		{server + "grpc-tcp/tls_cert", "grpc/tcp_tls_cert"},
		{server + "grpc-tcp/tls_key", "grpc/tcp_tls_key"},
		{server + "grpc-tcp/tls_common_name", "grpc/tcp_tls_common_name"},
		{server + "grpc-tcp", "grpc"}, // version 2 has one limit on messages for both listeners
	}
}

// Translation is what becomes of one setting.
type Translation struct {
	// Name is where it stands in version 2, or nil if it sets nothing.
	Name []string
	// Unwrapped says that it is a list of one, whose item is the value there.
	Unwrapped bool
	// Untranslated says that containerd 1.7 would ignore it.
	Untranslated bool
}

// Translate takes one setting, or an empty table, with its full name.
func Translate(name []string, value any) Translation {
	if value == "" {
		return Translation{}
	}
	for _, m := range moves() {
		to, matches := m.apply(name)
		if !matches {
			continue
		}
		list, isList := value.([]any)
		switch table, isTable := value.(map[string]any); {
		case isTable && len(table) == 0: // left in place, an empty table of runtimes would hide version 2's
			return Translation{}
		case m.to == "":
			return Translation{Name: name, Untranslated: !slices.Contains([]string{"false", "0", "[]"}, fmt.Sprint(value))}
		case !isList || strings.Join(to, "/") != cri+"/cni/bin_dirs":
			return Translation{Name: to}
		case len(list) == 0:
			return Translation{}
		case len(list) == 1:
			return Translation{Name: strings.Split(cri+"/cni/bin_dir", "/"), Unwrapped: true}
		}
		return Translation{Name: to, Untranslated: true}
	}
	return Translation{Name: name}
}

func (m move) apply(name []string) (to []string, matches bool) {
	from := strings.Split(m.from, "/")
	same := func(want, part string) bool { return want == "*" || want == part }
	if len(name) < len(from) || !slices.EqualFunc(from, name[:len(from)], same) {
		return nil, false
	}
	to = strings.Split(m.to, "/")
	if i := slices.Index(to, "*"); i >= 0 {
		to[i] = name[slices.Index(from, "*")]
	}
	return append(to, name[len(from):]...), true
}
