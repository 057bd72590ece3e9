// Package etcd reads and changes the etcd that kubeadm runs on the control planes.
package etcd

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"installer/internal/host"
	"installer/internal/layout"
	"installer/internal/remote"
)

const (
	caFile   = layout.PKI + "/etcd/ca.crt"
	certFile = layout.PKI + "/etcd/healthcheck-client.crt"
	keyFile  = layout.PKI + "/etcd/healthcheck-client.key"

	readSeconds     = "5"
	writeSeconds    = "15"
	snapshotSeconds = "3600"
)

var errNoAnswer = errors.New("etcd does not answer")

// MemberStatus is what a member says of itself. It answers even without a quorum.
type MemberStatus struct {
	ID      uint64
	Leader  uint64 // zero if it knows of none
	Version string
	DBBytes int64
	// QuotaBytes is zero before etcd 3.6.
	InUseBytes, QuotaBytes int64
	Revision               int64
	Learner                bool
	Alarms                 []string
	Errors                 []string // the lack of a leader, and every alarm but NoSpace
}

// Member is an entry in the list of members.
type Member struct {
	ID       uint64   `json:"ID,string"`
	Name     string   `json:"name"` // empty until it first starts
	PeerURLs []string `json:"peerURLs"`
	Learner  bool     `json:"isLearner"`
}

// IsAt reports whether the other members reach this one at the address.
func (m Member) IsAt(address netip.Addr) bool {
	return slices.ContainsFunc(m.PeerURLs, func(peer string) bool { return address.IsValid() && hostOf(peer) == address })
}

// Address is where the other members reach this one. It is invalid if they go by a name.
func (m Member) Address() netip.Addr { return hostOf(cmp.Or(m.PeerURLs...)) }

func hostOf(peer string) (address netip.Addr) {
	if parsed, err := url.Parse(peer); err == nil {
		address, _ = netip.ParseAddr(parsed.Hostname())
	}
	return address
}

func (m Member) String() string {
	return cmp.Or(m.Name, strings.Join(m.PeerURLs, ","), fmt.Sprintf("%x", m.ID))
}

// gateway is a member's HTTP interface as a host reaches it.
type gateway struct {
	host               *host.Host
	url, ca, cert, key string
}

func local(h *host.Host) gateway {
	return gateway{host: h, url: clientURL(h), ca: caFile, cert: certFile, key: keyFile}
}

// Status asks the host's member about itself.
func Status(ctx context.Context, h *host.Host) (MemberStatus, error) { return local(h).status(ctx) }

func (g gateway) status(ctx context.Context) (MemberStatus, error) {
	var answer struct {
		Header struct {
			MemberID uint64 `json:"member_id,string"`
			Revision int64  `json:"revision,string"`
		} `json:"header"`
		Leader  uint64   `json:"leader,string"`
		Version string   `json:"version"`
		DBBytes int64    `json:"dbSize,string"`
		InUse   int64    `json:"dbSizeInUse,string"`
		Quota   int64    `json:"dbSizeQuota,string"`
		Learner bool     `json:"isLearner"`
		Errors  []string `json:"errors"`
	}
	if err := g.read(ctx, "/v3/maintenance/status", "{}", &answer); err != nil {
		return MemberStatus{}, err
	}
	status := MemberStatus{
		ID: answer.Header.MemberID, Leader: answer.Leader, Version: answer.Version, Learner: answer.Learner,
		DBBytes: answer.DBBytes, InUseBytes: answer.InUse, QuotaBytes: answer.Quota, Revision: answer.Header.Revision,
	}
	for _, text := range answer.Errors {
		if alarm := alarmName.FindStringSubmatch(text); alarm != nil && !slices.Contains(status.Alarms, alarm[1]) {
			status.Alarms = append(status.Alarms, alarm[1])
		}
		if !strings.Contains(text, NoSpace) {
			status.Errors = append(status.Errors, text)
		}
	}
	return status, nil
}

var alarmName = regexp.MustCompile(`alarm:\s*(\w+)`)

// Healthy returns nil if the host's member serves a linearizable read and no alarm is raised. NoSpace does not
// count: such a member still votes, and restarting it may be what gives it room.
func Healthy(ctx context.Context, h *host.Host) error { return local(h).healthy(ctx) }

func (g gateway) healthy(ctx context.Context) error {
	var answer struct {
		Health string `json:"health"`
		Reason string `json:"reason"`
	}
	if err := g.read(ctx, "/health?exclude="+NoSpace, "", &answer); err != nil {
		return err
	}
	if answer.Health != "true" {
		return fmt.Errorf("etcd is unhealthy: %s", cmp.Or(answer.Reason, "it gives no reason"))
	}
	return nil
}

// Members returns the list of members as the host's own has it. It answers even without a quorum.
func Members(ctx context.Context, h *host.Host) ([]Member, error) {
	var answer struct {
		Members []Member `json:"members"`
	}
	if err := local(h).read(ctx, "/v3/cluster/member/list", "{}", &answer); err != nil {
		return nil, err
	}
	if len(answer.Members) == 0 {
		return nil, errors.New("etcd lists no members")
	}
	slices.SortFunc(answer.Members, func(a, b Member) int { return strings.Compare(a.String(), b.String()) })
	return answer.Members, nil
}

func clientURL(h *host.Host) string {
	if h.InternalAddress.Is6() {
		return "https://[::1]:2379"
	}
	return "https://127.0.0.1:2379"
}

// request is a POST to etcd's JSON gateway, or a GET if it has no body.
func (g gateway) request(path, body, seconds string) remote.Cmd {
	args := []string{"curl", "-q", "-sS", "-g", "--noproxy", "*", "-m", seconds}
	if g.ca != "" {
		args = append(args, "--cacert", g.ca)
	}
	if g.cert != "" {
		args = append(args, "--cert", g.cert, "--key", g.key)
	}
	if body != "" {
		args = append(args, "--data", body)
	}
	name, _, _ := strings.Cut(path, "?")
	return remote.Cmd{Args: append(args, g.url+path), Name: "etcd " + name}
}

func (g gateway) read(ctx context.Context, path, body string, answer any) error {
	output, err := g.host.Query(ctx, g.request(path, body, readSeconds))
	return decode(output, err, answer)
}

func (g gateway) write(ctx context.Context, path, body string) error {
	output, err := g.host.Run(ctx, g.request(path, body, writeSeconds))
	return decode(output, err, &struct{}{})
}

func decode(output string, err error, answer any) error {
	if exit, ok := errors.AsType[*remote.ExitError](err); ok {
		reason, _, _ := strings.Cut(strings.TrimSpace(exit.Output), "\n")
		return fmt.Errorf("%w: %s", errNoAnswer, cmp.Or(reason, exit.Error()))
	}
	if err != nil {
		return err
	}
	var failure struct {
		Message string `json:"message"`
	}
	if json.Unmarshal([]byte(output), &failure) != nil {
		return fmt.Errorf("etcd answered %.200q", strings.TrimSpace(output))
	}
	if failure.Message != "" {
		return errors.New(failure.Message)
	}
	return json.Unmarshal([]byte(output), answer)
}
