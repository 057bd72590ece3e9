package outage

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	statusInterval = 250 * time.Millisecond
	statusTimeout  = 2 * time.Second
)

// Etcd says how to ask etcd's members for their status. Some of them may be down, or join later.
type Etcd struct {
	URLs          []string
	CA, Cert, Key []byte // PEM; empty for plain HTTP
}

// status is what one member says of the cluster. Leader is 0 if it knows of none.
type status struct {
	Leader uint64 `json:"leader,string"`
	Term   uint64 `json:"raftTerm,string"`
}

// leadership finds the leader changes in the answers of all members.
type leadership struct {
	mu      sync.Mutex
	current status
	seen    time.Time // when a member last named the current leader
}

// observe takes an answer to a question asked at start, and returns the change that it is the first to show, if any.
// Every election raises the term, so a member that lags behind shows none.
func (l *leadership) observe(answer status, start, end time.Time) (change *LeaderChange) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if answer.Leader != 0 && answer.Term > l.current.Term {
		if l.current.Leader != 0 {
			change = &LeaderChange{After: l.seen, Before: end, Term: answer.Term}
		}
		l.current = answer
	}
	if answer == l.current && start.After(l.seen) {
		l.seen = start
	}
	return change
}

// followLeader polls each member until ctx ends. It returns once one has named a leader.
func followLeader(ctx context.Context, background *sync.WaitGroup, etcd Etcd, emit func(Event)) error {
	client, err := etcd.client()
	if err != nil {
		return err
	}
	var leader leadership
	var failures []error
	found := poll(ctx, callTimeout, func() bool {
		failures = nil
		for _, url := range etcd.URLs {
			start := time.Now()
			answer, err := askStatus(ctx, client, url)
			if err == nil && answer.Leader != 0 {
				leader.observe(answer, start, time.Now())
				return true
			}
			failures = append(failures, err)
		}
		return false
	})
	if !found {
		return errors.Join(errors.New("no etcd member names a leader"), errors.Join(failures...))
	}
	for _, url := range etcd.URLs {
		ask := func(ctx context.Context) {
			start := time.Now()
			if answer, err := askStatus(ctx, client, url); err == nil {
				if change := leader.observe(answer, start, time.Now()); change != nil {
					emit(Event{LeaderChange: change})
				}
			}
		}
		background.Go(func() { wait.UntilWithContext(ctx, ask, statusInterval) })
	}
	return nil
}

func (e Etcd) client() (*http.Client, error) {
	config := &tls.Config{RootCAs: x509.NewCertPool(), MinVersion: tls.VersionTLS12}
	if len(e.CA) > 0 {
		pair, err := tls.X509KeyPair(e.Cert, e.Key)
		if err != nil {
			return nil, err
		}
		config.RootCAs.AppendCertsFromPEM(e.CA)
		config.Certificates = []tls.Certificate{pair}
	}
	return &http.Client{Timeout: statusTimeout, Transport: &http.Transport{TLSClientConfig: config}}, nil
}

func askStatus(ctx context.Context, client *http.Client, url string) (answer status, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url+"/v3/maintenance/status", strings.NewReader("{}"))
	if err != nil {
		return answer, err
	}
	response, err := client.Do(request)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return answer, err
	}
	if response.StatusCode != http.StatusOK {
		return answer, fmt.Errorf("%s: %s: %.200s", url, response.Status, body)
	}
	err = json.Unmarshal(body, &answer)
	return answer, err
}
