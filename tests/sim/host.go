package sim

import (
	"context"
	"fmt"
	"net/netip"

	"installer/internal/remote"
)

// host is one machine.
type host struct {
	*World
	name    string
	address netip.Addr
	trips   int
	reboots int
	off     bool // it stays down until it is switched on
	port    int  // of its SSH server, if it has one

	// What a power cut leaves.
	files    map[string]file
	packages map[string]bool
	images   map[string]bool
	enabled  map[string]bool
	// packagedContainerd is the version of the installed package.
	packagedContainerd string
	updates            updates

	memory
}

// memory is what a power cut takes.
type memory struct {
	boot         context.Context
	cutPower     context.CancelCauseFunc
	bootID       int
	down         bool
	sessions     []context.CancelCauseFunc
	modules      map[string]bool
	sysctls      map[string]string
	units        map[string]*unit
	containers   map[string]*container
	jobs         map[string]*job
	kubeletTimer int
	record       lockRecord
	haproxy      haproxy
	routes       string
	rules        string
	trial        trial
	newKernel    bool // one has been installed since the boot
}

func newHost(w *World, name string, address netip.Addr) *host {
	h := &host{World: w, name: name, address: address}
	h.installSystem()
	return h
}

// installSystem gives the host a new disk, and boots it.
func (h *host) installSystem() {
	h.files, h.images, h.enabled = map[string]file{}, map[string]bool{}, map[string]bool{}
	h.packages, h.packagedContainerd = map[string]bool{"iproute2": true, "curl": true, "tar": true}, ""
	h.updates = updates{versions: map[string]string{}, offered: map[string]string{}}
	h.write("/etc/hosts", "127.0.0.1 localhost\n")
	h.powerOn()
}

func (h *host) clearMemory() {
	h.memory = memory{
		modules: map[string]bool{}, sysctls: map[string]string{}, units: map[string]*unit{},
		containers: map[string]*container{}, jobs: map[string]*job{},
	}
	h.boot, h.cutPower = context.WithCancelCause(h.life)
}

func (h *host) powerOn() {
	h.dropConnections() // those that were tried while it was down
	h.clearMemory()
	h.bootID = h.next()
	h.loadKernelSettings()
	for name := range h.enabled {
		h.start(name)
	}
}

func (h *host) powerOff() {
	h.dropConnections()
	h.cutPower(lost())
	h.clearMemory()
	h.down = true
}

func (h *host) dropConnections() {
	for _, end := range h.sessions {
		end(lost())
	}
	h.sessions = nil
}

func (h *host) powerCycle() {
	h.powerOff()
	h.powerOn()
}

func lost() error { return fmt.Errorf("%w: the connection was lost", remote.ErrUnreachable) }
