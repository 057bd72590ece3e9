//go:build e2e

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"
)

const (
	probeInterval = 100 * time.Millisecond
	probeTimeout  = 5 * time.Second

	freshClient     = "fresh"
	keepAliveClient = "keep-alive"
)

type sample struct {
	Client     string
	Start, End time.Time
	Error      string
}

// runProber takes turns between a client that connects for each request and one that keeps its connection.
// A slow request does not hold up the next, and a failed one is not repeated.
func runProber(url string, stop <-chan struct{}, emit func(sample)) error {
	names := []string{freshClient, keepAliveClient}
	clients := []*http.Client{
		{Timeout: probeTimeout, Transport: &http.Transport{DisableKeepAlives: true}},
		{Timeout: probeTimeout, Transport: &http.Transport{}},
	}
	var requests sync.WaitGroup
	defer requests.Wait()
	var emitting sync.Mutex
	ticks := time.Tick(probeInterval)
	for turn := 0; ; turn = 1 - turn {
		select {
		case <-stop:
			return nil
		case <-ticks:
		}
		client, result := clients[turn], sample{Client: names[turn], Start: time.Now()}
		requests.Go(func() {
			if err := get(client, url); err != nil {
				result.Error = err.Error()
			}
			result.End = time.Now()
			emitting.Lock()
			defer emitting.Unlock()
			emit(result)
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
