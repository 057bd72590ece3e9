// Package host is one machine of the inventory: its connection, its facts, and the way steps read and change it.
package host

import (
	"context"
	"fmt"
	"io/fs"
	"net"
	"strings"
	"time"

	"installer/internal/bundle"
	"installer/internal/engine"
	"installer/internal/inventory"
	"installer/internal/remote"
)

// Host is a node that we are logged in to.
type Host struct {
	inventory.Node
	// Facts are as Gather found them, before any step ran.
	Facts Facts
	// Bundle, if set, stands in for every mirror, registry and package repository.
	Bundle *bundle.Archive

	conn       remote.Conn
	probes     batch
	etcdFolder string
	packages   inventory.Packages
	proxy      map[string]string // nil if the inventory has none
}

// New wraps a connection.
func New(node inventory.Node, conn remote.Conn) *Host { return &Host{Node: node, conn: conn} }

// Program returns the unit, executable and configuration file of haproxy, keepalived or containerd on this host.
func (h *Host) Program(name string) inventory.Association {
	return h.packages.Association(h.Facts.Release(), name)
}

// Conn returns the connection itself, for streams and for the lock.
func (h *Host) Conn() remote.Conn { return h.conn }

// readLimit is far beyond any read that works, and beyond kubeadm's own limits for a read that waits for a job.
const readLimit = 10 * time.Minute

// Query runs a command that changes nothing. Unless it is a stream or a job, it does not hang for ever.
func (h *Host) Query(ctx context.Context, cmd remote.Cmd) (string, error) {
	if cmd.Stdout != nil || cmd.Job != "" {
		return h.run(ctx, cmd)
	}
	limited, cancel := context.WithTimeout(ctx, readLimit)
	defer cancel()
	output, err := h.run(limited, cmd)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		err = fmt.Errorf("`%s` has not ended in %s: a disk, a mount or systemd may hang on the host", cmd, readLimit)
	}
	return output, err
}

func (h *Host) run(ctx context.Context, cmd remote.Cmd) (string, error) {
	started := time.Now()
	output, err := h.conn.Run(ctx, h.direct(cmd))
	engine.Trace(ctx, cmd.String(), time.Since(started), err)
	return string(output), err
}

// Run runs a command that may change the host.
func (h *Host) Run(ctx context.Context, cmd remote.Cmd) (string, error) {
	if err := engine.MayChange(ctx); err != nil {
		return "", err
	}
	h.probes.expire()
	return h.run(ctx, cmd)
}

// Do runs commands whose output does not matter, in order, until one fails.
func (h *Host) Do(ctx context.Context, cmds ...remote.Cmd) error {
	for _, cmd := range cmds {
		if _, err := h.Run(ctx, cmd); err != nil {
			return err
		}
	}
	return nil
}

// Doing returns a function that calls Do.
func (h *Host) Doing(cmds ...remote.Cmd) func(context.Context) error {
	return func(ctx context.Context) error { return h.Do(ctx, cmds...) }
}

// Upload places a file on the host.
func (h *Host) Upload(ctx context.Context, file remote.File) error {
	if err := engine.MayChange(ctx); err != nil {
		return err
	}
	h.probes.expire()
	started := time.Now()
	err := h.conn.Upload(ctx, file)
	engine.Trace(ctx, "upload "+file.Path, time.Since(started), err)
	return err
}

// Write places text in a file that root owns.
func (h *Host) Write(ctx context.Context, path string, mode fs.FileMode, content string) error {
	return h.Upload(ctx, remote.File{Path: path, Mode: mode, Content: strings.NewReader(content)})
}

// ReadFile returns a file's content, or nothing if it does not exist.
func (h *Host) ReadFile(ctx context.Context, path string) (string, error) {
	return h.Query(ctx, Cat(path))
}

// Cat is a command that prints a file, or nothing if it does not exist.
func Cat(path string) remote.Cmd {
	return remote.Script("read", `[ ! -e "$1" ] || exec cat -- "$1"`, path)
}

// Exists is a command that prints something if a path exists.
func Exists(path string) remote.Cmd {
	return remote.Script("exists", `[ ! -e "$1" ] || echo yes`, path)
}

// Dial opens a TCP connection from the host.
func (h *Host) Dial(ctx context.Context, address string) (net.Conn, error) {
	return h.conn.Dial(ctx, address)
}
