// Package sim is hosts in memory that answer the installer's commands, and the cluster that they come to form.
// It knows a script by its name and models its effect, so it tests the procedures and says nothing of the scripts.
package sim

import (
	"context"
	"fmt"
	"net/netip"
	"slices"
	"sync"
	"time"
)

// Times are how long things take on a host. All else takes no time.
type Times struct {
	Refresh, Packages time.Duration // one run of apt to fetch its lists, and one to install
	Download, Pull    time.Duration // one file, one image
	Init              time.Duration // each of the two runs of kubeadm init
	Join              time.Duration // kubeadm join, without its waits for the kubelet and etcd
	UpgradeApply      time.Duration
	UpgradeNode       time.Duration
	Kubelet           time.Duration // from its start until it listens and reports
	StaticPod         time.Duration // from a container's start until it serves
	Eviction          time.Duration // until the pod is gone
	Boot              time.Duration // from a reboot until the host answers again
}

// World is some hosts on one network. One mutex guards all of it, and is released only while time passes.
type World struct {
	mutex          sync.Mutex
	life           context.Context
	end            context.CancelFunc
	times          Times
	hosts          []*host
	named          map[string]*host
	at             map[netip.Addr]*host
	commands       map[string]command
	serial         int
	faults         []string
	brokenManifest string
	evictions      []string
	saboteur       func(Point) Blow
	network        Network
	local          bool // the inventory has the mode node-local
	outage         bool // the whole control plane may stop

	offered, broken string // versions of containerd: the package's, and one that starts no pod
	blocked         string // a site that no host reaches

	etcd etcd
	// former has the members that a recovery has left behind.
	former    []*member
	workloads workloads
	objects   objects
	api       *apiServer
	// snapshots has the objects of every snapshot of etcd, by its content.
	snapshots map[string]map[string]map[string]object
}

// New returns bare Debian hosts. As in the lab, lb* are balancers, cp* control planes and all others workers.
// Their addresses exist only inside the World: SSH goes to connect_to, which is on loopback.
func New(names ...string) *World {
	w := &World{named: map[string]*host{}, at: map[netip.Addr]*host{}, commands: commands(), offered: "1.7.28"}
	w.objects.stored = map[string]map[string]object{}
	w.snapshots = map[string]map[string]map[string]object{}
	w.life, w.end = context.WithCancel(context.Background())
	address := netip.MustParseAddr("10.11.0.10")
	for _, name := range names {
		address = address.Next()
		h := newHost(w, name, address)
		w.hosts, w.named[name], w.at[address] = append(w.hosts, h), h, h
	}
	w.api = newAPIServer(w)
	return w
}

// Close ends all that runs on the hosts.
func (w *World) Close() { w.end() }

// SetTimes holds from now on.
func (w *World) SetTimes(times Times) {
	defer w.lock()()
	w.times = times
}

// ExpectOutage says whether it is no fault, from now on, to stop API servers in use and to take etcd's quorum.
func (w *World) ExpectOutage(expected bool) {
	defer w.lock()()
	w.outage = expected
}

// Reimage makes hosts bare again.
func (w *World) Reimage(names ...string) {
	defer w.lock()()
	for _, name := range names {
		w.named[name].powerOff()
		w.named[name].installSystem()
	}
	w.forgetLostCluster()
}

// Files returns the content of each file in a folder of a host, by path.
func (w *World) Files(name, folder string) map[string]string {
	defer w.lock()()
	h, files := w.named[name], map[string]string{}
	for _, file := range h.under(folder) {
		files[file] = h.read(file)
	}
	return files
}

// Faults returns the commands that no host knew, and what was done that would have harmed a real cluster.
func (w *World) Faults() []string {
	defer w.lock()()
	return slices.Clone(w.faults)
}

// Trips returns how many round trips a host has served since it was last asked, logins aside.
func (w *World) Trips(name string) int {
	defer w.lock()()
	h := w.named[name]
	trips := h.trips
	h.trips = 0
	return trips
}

func (w *World) lock() (unlock func()) {
	w.mutex.Lock()
	return w.mutex.Unlock
}

func (w *World) fault(format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	if !slices.Contains(w.faults, err.Error()) {
		w.faults = append(w.faults, err.Error())
	}
	return err
}

// next returns a number that is higher than all before it.
func (w *World) next() int {
	w.serial++
	return w.serial
}

// after calls do, with the mutex held, once some time has passed.
func (w *World) after(pause time.Duration, do func()) {
	if pause == 0 {
		do()
		return
	}
	time.AfterFunc(pause, func() {
		defer w.lock()()
		do()
	})
}

// await releases the mutex until something happens, or returns why the context ended first.
func await[T any](ctx context.Context, w *World, happened <-chan T) error {
	w.mutex.Unlock()
	defer w.mutex.Lock()
	select {
	case <-happened:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
