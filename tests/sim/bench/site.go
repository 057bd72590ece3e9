package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"installer/tests/sim"
	"installer/tests/sim/bench/cases"
)

const (
	planes = 3
	// import may try a node's own address, which exists only in the simulator.
	onlyLoopback = "Host * !127.0.0.1\n  HostName 127.0.0.1\n"
)

// site is some hosts, and the folder from which the installer works on them.
// That is also its home, so that the user's ~/.ssh plays no part.
type site struct {
	*sim.World
	installer, folder string
	names             []string
	workers           int
	firstPlane        string // its SSH address
}

var firstPlaneLogin = regexp.MustCompile(`name: cp1,.* connect_to: (\S+), connection_port: (\d+)`)

// newSite has two balancers, or one where a second would leave no worker. The caller closes it.
func (b bench) newSite(hosts int, offline bool, settings string) (s *site, err error) {
	balancers := min(2, hosts-planes-1)
	s = &site{installer: b.installer, workers: hosts - planes - balancers}
	s.names = sim.Names(balancers, planes, s.workers)
	s.World = sim.New(s.names...)
	if s.folder, err = os.MkdirTemp(b.folder, fmt.Sprint(hosts, "-hosts-")); err == nil && !offline {
		err = s.ListenSSH(s.folder, roundTrip)
	}
	inventory := s.Inventory(cases.OldVersion) + settings
	if err == nil {
		err = errors.Join(s.write("cluster.yaml", inventory), s.write(".ssh/config", onlyLoopback))
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	s.firstPlane = strings.Join(firstPlaneLogin.FindStringSubmatch(inventory)[1:], ":")
	return s, nil
}

func (s *site) write(name, text string) error {
	path := filepath.Join(s.folder, name)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
}

// audit fails unless the hosts are one whole cluster at a version.
func (s *site) audit(version string) error {
	if findings := s.Audit(version); len(findings) > 0 {
		return fmt.Errorf("the cluster is not whole at %s: %s", version, strings.Join(findings, "; "))
	}
	return nil
}
