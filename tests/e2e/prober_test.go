//go:build e2e

package e2e

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync"
	"testing"
	"time"
)

// The prober is this test binary, started again inside the lab's network with proberFlag.
// It reads a target from its input, then prints a sample for each request until the input ends.
const (
	proberFlag    = "-prober"
	probeInterval = 100 * time.Millisecond
	probeTimeout  = 5 * time.Second

	freshClient     = "fresh"
	keepAliveClient = "keep-alive"
)

type target struct {
	URL           string
	CA, Cert, Key []byte
}

type sample struct {
	Client     string
	Start, End time.Time
	Error      string
}

func TestMain(m *testing.M) {
	if len(os.Args) != 2 || os.Args[1] != proberFlag {
		m.Run()
		return
	}
	if err := runProber(os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "prober:", err)
		os.Exit(1)
	}
}

// runProber takes turns between a client that connects for each request and one that keeps its connection.
// A slow request does not hold up the next, and a failed one is not repeated.
func runProber(in io.Reader, out io.Writer) error {
	var to target
	if err := json.NewDecoder(in).Decode(&to); err != nil {
		return err
	}
	config := &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	if to.CA != nil {
		pair, err := tls.X509KeyPair(to.Cert, to.Key)
		if err != nil {
			return err
		}
		config.RootCAs.AppendCertsFromPEM(to.CA)
		config.Certificates = []tls.Certificate{pair}
	}
	names := []string{freshClient, keepAliveClient}
	clients := []*http.Client{
		{Timeout: probeTimeout, Transport: &http.Transport{TLSClientConfig: config.Clone(), DisableKeepAlives: true}},
		{Timeout: probeTimeout, Transport: &http.Transport{TLSClientConfig: config.Clone(), ForceAttemptHTTP2: true}},
	}

	stop := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, in)
		close(stop)
	}()
	var requests sync.WaitGroup
	defer requests.Wait()
	var printing sync.Mutex
	ticks := time.Tick(probeInterval)
	for turn := 0; ; turn = 1 - turn {
		select {
		case <-stop:
			return nil
		case <-ticks:
		}
		client, result := clients[turn], sample{Client: names[turn], Start: time.Now()}
		requests.Go(func() {
			if err := get(client, to.URL); err != nil {
				result.Error = err.Error()
			}
			result.End = time.Now()
			printing.Lock()
			defer printing.Unlock()
			_ = json.NewEncoder(out).Encode(result) // the reader notices missing samples
		})
	}
}

func get(client *http.Client, url string) error {
	response, err := client.Get(url)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %.200s", response.Status, body)
	}
	return err
}
