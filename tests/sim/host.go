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
	port    int // of its SSH server, if it has one

	// What a power cut leaves.
	files    map[string]file
	packages map[string]bool
	images   map[string]bool
	enabled  map[string]bool
	// packagedContainerd is the version of the installed package.
	packagedContainerd string

	memory
}

// memory is what a power cut takes.
type memory struct {
	boot         context.Context
	cutPower     context.CancelCauseFunc
	bootID       int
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
}

func newHost(w *World, name string, address netip.Addr) *host {
	h := &host{
		World: w, name: name, address: address, files: map[string]file{}, images: map[string]bool{}, enabled: map[string]bool{},
		packages: map[string]bool{"iproute2": true, "curl": true, "tar": true},
	}
	h.write("/etc/hosts", "127.0.0.1 localhost\n")
	h.powerOn()
	return h
}

func (h *host) powerOn() {
	h.memory = memory{
		bootID: h.next(), modules: map[string]bool{}, sysctls: map[string]string{}, units: map[string]*unit{},
		containers: map[string]*container{}, jobs: map[string]*job{},
	}
	h.boot, h.cutPower = context.WithCancelCause(h.life)
	h.loadKernelSettings()
	for name := range h.enabled {
		h.start(name)
	}
}

func (h *host) dropConnections() {
	for _, end := range h.sessions {
		end(lost())
	}
	h.sessions = nil
}

func (h *host) powerCycle() {
	h.dropConnections()
	h.cutPower(lost())
	h.powerOn()
}

func lost() error { return fmt.Errorf("%w: the connection was lost", remote.ErrUnreachable) }
