package sim

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// ListenSSH gives every host an SSH server on 127.0.0.1, whose every answer is late by a round trip.
// It writes id_ed25519 and known_hosts into a folder, where an Inventory made afterwards looks for them.
func (w *World) ListenSSH(folder string, roundTrip time.Duration) error {
	defer w.lock()()
	_, private, _ := ed25519.GenerateKey(nil)
	user := must(ssh.NewPublicKey(private.Public()))
	var known strings.Builder
	for _, h := range w.hosts {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		context.AfterFunc(w.life, func() { _ = listener.Close() })
		h.port = listener.Addr().(*net.TCPAddr).Port
		_, key, _ := ed25519.GenerateKey(nil)
		signer := must(ssh.NewSignerFromKey(key))
		known.WriteString(knownhosts.Line([]string{listener.Addr().String()}, signer.PublicKey()) + "\n")
		config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, offered ssh.PublicKey) (*ssh.Permissions, error) {
			if string(offered.Marshal()) != string(user.Marshal()) {
				return nil, errors.New("unknown key")
			}
			return &ssh.Permissions{}, nil
		}}
		config.AddHostKey(signer)
		go func() {
			for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
				go h.serveSSH(conn, config, roundTrip)
			}
		}()
	}
	return errors.Join(
		os.WriteFile(filepath.Join(folder, "known_hosts"), []byte(known.String()), 0o600),
		os.WriteFile(filepath.Join(folder, "id_ed25519"), pem.EncodeToMemory(must(ssh.MarshalPrivateKey(private, ""))), 0o600),
	)
}

func (h *host) serveSSH(conn net.Conn, config *ssh.ServerConfig, roundTrip time.Duration) {
	client, hangUp := context.WithCancel(h.life)
	defer hangUp()
	h.mutex.Lock()
	session := h.newSession(client)
	h.mutex.Unlock()
	time.Sleep(roundTrip) // TCP's own handshake
	_, channels, requests, err := ssh.NewServerConn(delayed(session, conn, roundTrip), config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for open := range channels {
		if open.ChannelType() == "direct-tcpip" {
			go h.tunnel(session, open)
		} else if channel, requests, err := open.Accept(); err == nil {
			go ssh.DiscardRequests(requests) // so there is no SFTP
			go h.rootShell(session, channel)
		}
	}
}

func (h *host) tunnel(session context.Context, open ssh.NewChannel) {
	var target struct {
		Host string
		Port uint32
		Rest []byte `ssh:"rest"`
	}
	_ = ssh.Unmarshal(open.ExtraData(), &target) // nothing listens at an empty one
	h.mutex.Lock()
	far, err := h.dial(session, net.JoinHostPort(target.Host, fmt.Sprint(target.Port)))
	h.mutex.Unlock()
	if err != nil {
		_ = open.Reject(ssh.ConnectionFailed, "Connection refused")
		return
	}
	defer far.Close()
	channel, requests, err := open.Accept()
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	go func() {
		_, _ = io.Copy(channel, far)
		_ = channel.Close()
	}()
	_, _ = io.Copy(far, channel)
}
