//go:build e2e

package e2e

import (
	"strconv"
	"strings"
)

// containerd 1.7 writes Name:kube-apiserver, and 2 writes name:\"kube-apiserver\".
const newAPIServer = `CreateContainer .*[Nn]ame:[\"]*kube-apiserver[\,].* returns container id`

// wantDisturbedOnce has an upgrade of up to three hops restart each API server once in a hop, and each worker's
// kubelet once in all. It counts in the hosts' journals.
func (s *scenario) wantDisturbedOnce(hops int, upgrade func()) {
	s.Helper()
	starts := func() map[string]int {
		counts := map[string]int{}
		for _, host := range s.hosts(worker) {
			counts[host] = s.countInJournal(host, "kubelet", "^Started kubelet.service")
		}
		for _, host := range s.hosts(controlPlane) {
			counts[host] = s.countInJournal(host, "containerd", newAPIServer)
		}
		return counts
	}
	before := starts()
	upgrade()
	after := starts()
	for _, host := range s.hosts(controlPlane) {
		s.wantSame("the number of API servers started on "+host, strconv.Itoa(after[host]-before[host]), strconv.Itoa(hops))
		delete(after, host)
	}
	for host, count := range after {
		s.wantSame("the number of kubelets started on "+host, strconv.Itoa(count-before[host]), "1")
	}
	s.wantNoText("the taints", s.kubectl("get", "nodes", "-o", "jsonpath={.items[*].spec.taints}"), "installer/")
}

func (s *scenario) countInJournal(host, unit, pattern string) int {
	s.Helper()
	count, err := strconv.Atoi(strings.TrimSpace(s.on(host, "journalctl -o cat -u "+unit+" | grep '"+pattern+"' | wc -l")))
	s.must(err)
	return count
}
