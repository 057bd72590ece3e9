package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"installer/internal/inventory"
)

var defaultKnownHosts = []string{"~/.ssh/known_hosts", "~/.ssh/known_hosts2"}

// maxJumps ends a loop of ProxyJump lines.
const maxJumps = 8

// hop is one SSH server, a node or a bastion, with the inventory and ssh's configuration merged.
type hop struct {
	login   inventory.Login
	alias   string
	label   string // how errors name a bastion
	user    string
	address string
	timeout time.Duration

	keyAddresses []string // under which known_hosts may list it; a new key is recorded under the first
	typedAlias   string   // the first of them in the case of HostKeyAlias, since a hashed name keeps its case
	knownHosts   []string
	recordIn     string // the file for a new key, if there is one
	hashNames    bool

	identities     []string
	defaultKeys    bool // no IdentityFile applies
	certificates   []string
	identitiesOnly bool
	agent          string
	home           string

	via          *hop
	proxyCommand string
}

// id is the same for hops that can share a connection.
func (h *hop) id() string {
	if h == nil {
		return ""
	}
	return strings.Join([]string{h.via.id(), h.label, h.user, h.address, h.recordIn}, "\x00")
}

func (d *Dialer) route(ctx context.Context, node inventory.Node) (*hop, error) {
	resolver, err := d.resolver()
	if err != nil {
		return nil, err
	}
	r := router{resolver, node.KnownHosts}
	var via *hop
	if node.Gateway != "" {
		i := slices.IndexFunc(d.options.Gateways, func(g inventory.Gateway) bool { return g.Name == node.Gateway })
		if i < 0 {
			return nil, fmt.Errorf("gateway %q is not in gateway_nodes", node.Gateway)
		}
		gateway := d.options.Gateways[i]
		if via, err = r.hop(ctx, gateway.Address, gateway.Login, nil, 0); err != nil {
			return nil, fmt.Errorf("gateway %s: %w", gateway.Name, err)
		}
		via.label = "gateway " + gateway.Name
	}
	return r.hop(ctx, node.ConnectTo, node.Login, via, 0)
}

type router struct {
	*resolver
	nodeKnownHosts string // also lists the node's bastions
}

// hop resolves one host. depth counts the ProxyJump lines that have led to it.
func (r router) hop(ctx context.Context, alias string, login inventory.Login, via *hop, depth int) (*hop, error) {
	if depth > maxJumps {
		return nil, errors.New("the ProxyJump lines of the SSH configuration form a loop")
	}
	fallback := "root"
	if depth > 0 { // the inventory does not know this host, so the default is OpenSSH's
		fallback = cmp.Or(localUser().Username, fallback)
	}
	alias = strings.Trim(alias, "[]")
	s, user, err := r.resolve(ctx, query{alias, login.Username, login.ConnectionPort, via != nil}, fallback)
	if err != nil {
		return nil, err
	}
	port := cmp.Or(s.first("port"), "22")
	if login.ConnectionPort != 0 {
		port = strconv.Itoa(login.ConnectionPort)
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return nil, fmt.Errorf("%q is not a port: see Port in the SSH configuration", port)
	}
	t := r.tokens(s, alias, user, port)
	if via != nil {
		t.jump = via.alias
	}
	seconds, _ := strconv.Atoi(s.first("connecttimeout"))
	h := &hop{
		login: login, alias: alias, user: user, address: net.JoinHostPort(t.host, port), via: via, home: r.home,
		timeout: time.Duration(cmp.Or(login.ConnectionTimeout, seconds, 10)) * time.Second,
	}
	if err := errors.Join(h.setIdentities(s, t), h.setKnownHosts(s, t, r.nodeKnownHosts)); err != nil {
		return nil, err
	}
	if via != nil || len(s["proxy"]) == 0 || strings.EqualFold(s.first("proxy"), "none") {
		return h, nil
	}
	if proxy := s["proxy"][0]; proxy.keyword == "proxycommand" {
		h.proxyCommand, err = t.expand("ProxyCommand", proxy.text, token)
		return h, err
	}
	list, err := t.expand("ProxyJump", s.first("proxy"), token)
	if err == nil {
		h.via, err = r.jumps(ctx, list, depth+1)
	}
	return h, err
}

func (h *hop) setIdentities(s settings, t tokens) (err error) {
	h.identitiesOnly, h.defaultKeys = s.enabled("identitiesonly"), len(s["identityfile"]) == 0
	if h.identities, err = t.paths("IdentityFile", s.all("identityfile")); err != nil {
		return err
	}
	if h.certificates, err = t.paths("CertificateFile", s.all("certificatefile")); err != nil {
		return err
	}
	switch agent := s.first("identityagent"); {
	case agent == "" || agent == "SSH_AUTH_SOCK":
		h.agent = os.Getenv("SSH_AUTH_SOCK")
	case strings.HasPrefix(agent, "$") && !strings.HasPrefix(agent, "${"):
		h.agent = os.Getenv(agent[1:])
	default:
		var sockets []string
		sockets, err = t.paths("IdentityAgent", []string{agent})
		h.agent = strings.Join(sockets, "")
	}
	return err
}

func (h *hop) setKnownHosts(s settings, t tokens, ofNode string) (err error) {
	h.hashNames = s.enabled("hashknownhosts")
	// A line with no port is the same to the library as one with port 22.
	h.keyAddresses = slices.Compact([]string{h.address, net.JoinHostPort(t.host, "22")})
	if h.typedAlias = s.first("hostkeyalias"); h.typedAlias != "" {
		if _, _, err := net.SplitHostPort(h.typedAlias); err != nil {
			h.typedAlias = net.JoinHostPort(h.typedAlias, "22")
		}
		h.keyAddresses = []string{strings.ToLower(h.typedAlias)}
	}
	if h.login.KnownHosts != "" {
		h.knownHosts, h.recordIn = []string{h.login.KnownHosts}, h.login.KnownHosts
		return nil
	}
	own, global := s.words("userknownhostsfile"), s.words("globalknownhostsfile")
	if own == nil {
		own = defaultKnownHosts
	}
	if global == nil {
		global = []string{"/etc/ssh/ssh_known_hosts", "/etc/ssh/ssh_known_hosts2"}
	}
	if h.knownHosts, err = t.paths("UserKnownHostsFile", own); err != nil {
		return err
	}
	if ofNode != "" {
		h.knownHosts = slices.Insert(h.knownHosts, 0, ofNode)
	}
	if len(h.knownHosts) > 0 {
		h.recordIn = h.knownHosts[0]
	}
	for _, file := range global {
		if !strings.EqualFold(file, "none") {
			h.knownHosts = append(h.knownHosts, expandTilde(file, t.home)) // it takes no tokens
		}
	}
	return nil
}

// jumps returns the last hop of a ProxyJump list.
func (r router) jumps(ctx context.Context, list string, depth int) (via *hop, err error) {
	for jump := range strings.SplitSeq(list, ",") {
		q, ok := parseJump(jump)
		if !ok {
			return nil, fmt.Errorf("ProxyJump %q in the SSH configuration is not [user@]host[:port]", jump)
		}
		login, label := inventory.Login{Username: q.user, ConnectionPort: q.port}, "jump host "+q.alias
		if via, err = r.hop(ctx, q.alias, login, via, depth); err != nil && depth == 1 {
			return nil, fmt.Errorf("%s: %w", label, err)
		} else if err != nil {
			return nil, err
		}
		via.label = label
	}
	return via, nil
}

// parseJump does without net/url, which refuses the brackets that ssh prints around an IPv4 address.
func parseJump(jump string) (q query, ok bool) {
	jump = strings.TrimSuffix(strings.TrimPrefix(jump, "ssh://"), "/")
	if at := strings.LastIndex(jump, "@"); at >= 0 {
		q.user, jump = jump[:at], jump[at+1:]
	}
	host, port, err := net.SplitHostPort(jump)
	if err != nil {
		host, port = strings.Trim(jump, "[]"), "0"
	}
	q.alias = host
	q.port, err = strconv.Atoi(port)
	return q, err == nil && host != ""
}
