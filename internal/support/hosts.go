package support

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"installer/internal/cluster"
	"installer/internal/host"
	"installer/internal/remote"
)

const (
	readTimeout = time.Minute

	printVersions = `
grep -s ^PRETTY_NAME= /etc/os-release || true
uname -srm
for command in 'kubeadm version -o short' 'kubelet --version' 'containerd --version' 'runc --version' \
	'crictl --version' 'haproxy -v' 'keepalived --version'; do
	! command -v "${command%% *}" >/dev/null || echo "${command%% *}: $($command 2>&1 | head -n 1)"
done`
	// The files are there whether or not containerd and the API are.
	printStaticPods = `
for pod in etcd kube-apiserver kube-controller-manager kube-scheduler; do
	for log in /var/log/pods/kube-system_"$pod"-*/*/*.log; do [ ! -e "$log" ] || tail -v -n 200 "$log"; done
done`
)

func hostReadings() map[string]remote.Cmd {
	readings := map[string]remote.Cmd{
		"versions.txt":    remote.Script("versions", printVersions),
		"static-pods.log": remote.Script("static Pods' logs", printStaticPods),
	}
	for _, unit := range []string{"kubelet", "containerd", "haproxy", "keepalived"} {
		readings[unit+".log"] =
			remote.Command("journalctl", "--quiet", "--no-pager", "--output=short-iso", "--lines=2000", "--unit="+unit)
	}
	return readings
}

// readHosts returns the hosts' files by name, and what could not be read.
func readHosts(ctx context.Context, c *cluster.Cluster) (files map[string]string, gaps []string) {
	var mutex sync.Mutex
	files, gaps = map[string]string{}, []string{}
	for _, absent := range c.Absent {
		gaps = append(gaps, fmt.Sprintf("%s: %v", absent.Name, absent.Err))
	}
	_ = cluster.Each(ctx, c.Hosts, func(h *host.Host) error { // failures are gaps
		for name, cmd := range hostReadings() {
			limited, cancel := context.WithTimeout(ctx, readTimeout)
			text, err := h.Query(limited, cmd)
			cancel()
			mutex.Lock()
			if err != nil {
				gaps = append(gaps, fmt.Sprintf("%s: %s: %v", h.Name, name, err))
			}
			if text != "" {
				files["hosts/"+h.Name+"/"+name] = text
			}
			mutex.Unlock()
		}
		return nil
	})
	slices.Sort(gaps)
	return files, gaps
}
