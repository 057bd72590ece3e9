//go:build e2e

package e2e

import (
	"encoding/csv"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

const (
	readBootID        = "cat /proc/sys/kernel/random/boot_id"
	haproxyConfig     = "/etc/haproxy/haproxy.cfg"
	apiServerManifest = "/etc/kubernetes/manifests/kube-apiserver.yaml"
	haproxyWorker     = "haproxy-worker"
)

// processes lists the cluster's daemons on these hosts, as "host name pid".
func (s *scenario) processes(hosts ...string) []string {
	s.Helper()
	daemons := strings.Fields("containerd kubelet etcd kube-apiserver kube-controller kube-scheduler kube-proxy coredns haproxy keepalived")
	var found []string
	for _, host := range hosts {
		count := len(found)
		var table [][]string
		names := map[string]string{}
		for line := range strings.Lines(s.on(host, "ps -eo pid=,ppid=,comm=")) {
			fields := strings.Fields(line)
			table, names[fields[0]] = append(table, fields), fields[2]
		}
		for _, row := range table {
			pid, parent, name := row[0], names[row[1]], row[2]
			switch {
			case name == "haproxy" && parent == name:
				found = append(found, host+" "+haproxyWorker+" "+pid)
			case slices.Contains(daemons, name) && parent != name: // a fork bears its parent's name until it runs something else
				found = append(found, host+" "+name+" "+pid)
			}
		}
		if len(found) == count {
			s.Fatalf("no daemon runs on %s", host)
		}
	}
	return found
}

func isHAProxyWorker(process string) bool { return strings.Contains(process, haproxyWorker) }

// files lists the configuration and programs on these hosts, each with its size, mode and time of change.
func (s *scenario) files(hosts ...string) []string {
	s.Helper()
	var found []string
	for _, host := range hosts {
		listing := s.on(host, `shopt -s nullglob; find /etc /usr/bin /usr/local /opt /var/lib/kubelet/*.{yaml,env} -type f -printf '%p %s %m %T@\n'`)
		for line := range strings.Lines(listing) {
			found = append(found, host+" "+strings.TrimSpace(line))
		}
	}
	return found
}

// wantUntouched requires that no file changes and no daemon restarts or reloads, on any host, while body runs.
func (s *scenario) wantUntouched(body func()) {
	s.Helper()
	hosts := s.hosts()
	before, config := append(s.processes(hosts...), s.files(hosts...)...), s.kubeadmConfig()
	body()
	s.wantUnchanged(before, append(s.processes(hosts...), s.files(hosts...)...))
	s.wantSame("kubeadm-config", s.kubeadmConfig(), config)
}

func (s *scenario) wantUnchanged(before, after []string) {
	s.Helper()
	for _, line := range before {
		// A worker from an earlier reload ends whenever its last connection does.
		if !slices.Contains(after, line) && !isHAProxyWorker(line) {
			s.Errorf("gone: %s", line)
		}
	}
	for _, line := range after {
		if !slices.Contains(before, line) {
			s.Errorf("new: %s", line)
		}
	}
}

// wantBackends waits until the balancer's API backends are exactly the inventory's control planes, all in service.
func (s *scenario) wantBackends(balancer string) {
	s.Helper()
	socket := s.find(haproxyConfig, s.on(balancer, "cat "+haproxyConfig), `stats socket "?([^\s"]+)`)
	var want []string
	for _, n := range s.nodes(controlPlane) {
		want = append(want, n.address+":6443=UP")
	}
	s.eventually(time.Minute, "the backends of "+balancer, func() error {
		// Perl is the one program on a bare Debian host that can talk to a socket.
		out := s.on(balancer, `perl -MIO::Socket::UNIX -e '$s = IO::Socket::UNIX->new(shift) or die $!; print $s "show stat\n"; print <$s>' `+socket)
		reader := csv.NewReader(strings.NewReader(out))
		reader.FieldsPerRecord, reader.LazyQuotes = -1, true
		rows, err := reader.ReadAll()
		if err != nil || len(rows) == 0 {
			return errors.Join(fmt.Errorf("unreadable statistics: %q", out), err)
		}
		address, status := slices.Index(rows[0], "addr"), slices.Index(rows[0], "status")
		var got []string
		for _, row := range rows[1:] {
			if strings.HasSuffix(row[address], ":6443") {
				got = append(got, row[address]+"="+row[status])
			}
		}
		if sorted(got) != sorted(want) {
			return fmt.Errorf("they are %v, want %v", got, want)
		}
		return nil
	})
}
