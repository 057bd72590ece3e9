package sim

import (
	"context"
	"crypto/tls"
	"io"
	"log"
	"net"
	"net/http"
)

// apiServer serves HTTPS for all the control planes, on connections that it is handed.
type apiServer struct {
	life     context.Context
	incoming chan net.Conn
}

// planeConn is a connection to one control plane.
type planeConn struct {
	net.Conn
	plane   *host
	session context.Context // of the SSH connection that carries it
}

type planeKey struct{}

func newAPIServer(w *World) *apiServer {
	s := &apiServer{life: w.life, incoming: make(chan net.Conn)}
	server := &http.Server{
		Handler: http.HandlerFunc(serveAPI), ErrorLog: log.New(io.Discard, "", 0),
		ConnContext: func(ctx context.Context, conn net.Conn) context.Context {
			return context.WithValue(ctx, planeKey{}, conn.(*tls.Conn).NetConn())
		},
	}
	go func() { _ = server.Serve(s) }()
	return s
}

func (s *apiServer) Accept() (net.Conn, error) {
	select {
	case conn := <-s.incoming:
		return conn, nil
	case <-s.life.Done():
		return nil, net.ErrClosed
	}
}

func (s *apiServer) Close() error   { return nil }
func (s *apiServer) Addr() net.Addr { return &net.TCPAddr{} }

// apiListener returns what serves one connection until the host's API server stops, or nil if that has no certificate.
func (h *host) apiListener(session context.Context) func(net.Conn) {
	config, err := h.serverTLS("apiserver", "ca")
	if err != nil {
		return nil
	}
	life := h.containers[apiServerPod].life
	return func(conn net.Conn) {
		context.AfterFunc(life, func() { _ = conn.Close() })
		select {
		case h.api.incoming <- tls.Server(planeConn{conn, h, session}, config):
		case <-life.Done():
		}
	}
}
