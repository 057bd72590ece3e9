// Package web makes the HTTP client for what the operator's own machine downloads.
package web

import (
	"crypto/tls"
	"crypto/x509"
	"net"
	"net/http"
	"time"

	"installer/internal/inventory"
)

// Client trusts the inventory's private CAs beside the system's. It follows this machine's proxy variables, since the
// inventory's proxy is the hosts'. Only the wait for an answer is limited, so that a large file may take its time.
func Client(inv *inventory.Cluster) *http.Client {
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	for _, authority := range inv.TrustedCAs {
		roots.AppendCertsFromPEM([]byte(authority))
	}
	return &http.Client{Transport: &http.Transport{
		Proxy:                 http.ProxyFromEnvironment,
		DialContext:           (&net.Dialer{Timeout: 15 * time.Second}).DialContext,
		TLSClientConfig:       &tls.Config{RootCAs: roots},
		TLSHandshakeTimeout:   15 * time.Second,
		ResponseHeaderTimeout: time.Minute,
		IdleConnTimeout:       time.Minute,
		ForceAttemptHTTP2:     true,
	}}
}
