package ssh

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/user"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"

	"installer/internal/inventory"
)

// maxJumps ends a loop of ProxyJump lines.
const maxJumps = 8

// hop is one SSH server, a node or a bastion, with the inventory and ~/.ssh/config merged.
type hop struct {
	login   inventory.Login
	label   string // how errors name a bastion
	user    string
	address string
	timeout time.Duration

	keyAddress string   // under which known_hosts lists it
	knownHosts []string // new keys go in the first
	hashNames  bool

	identities     []string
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
	return strings.Join([]string{h.via.id(), h.label, h.user, h.address, h.knownHosts[0]}, "\x00")
}

func (d *Dialer) route(node inventory.Node) (*hop, error) {
	c, err := d.config()
	if err != nil {
		return nil, err
	}
	r := router{c, node.KnownHosts}
	var via *hop
	if node.Gateway != "" {
		i := slices.IndexFunc(d.options.Gateways, func(g inventory.Gateway) bool { return g.Name == node.Gateway })
		if i < 0 {
			return nil, fmt.Errorf("gateway %q is not in gateway_nodes", node.Gateway)
		}
		gateway := d.options.Gateways[i]
		if via, err = r.hop(gateway.Address, gateway.Login, nil, 0); err != nil {
			return nil, err
		}
		via.label = "gateway " + gateway.Name
	}
	return r.hop(node.ConnectTo, node.Login, via, 0)
}

type router struct {
	*config
	nodeKnownHosts string // also lists the node's bastions
}

func (r router) hop(alias string, login inventory.Login, via *hop, depth int) (*hop, error) {
	if depth > maxJumps {
		return nil, errors.New("the ProxyJump lines of ~/.ssh/config form a loop")
	}
	s := r.lookup(alias, login.Username)
	host, port := strings.Trim(s.hostname(alias), "[]"), cmp.Or(s.first("port"), "22")
	if login.ConnectionPort != 0 {
		port = strconv.Itoa(login.ConnectionPort)
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return nil, fmt.Errorf("%q is not a port: see Port in ~/.ssh/config", port)
	}
	seconds, _ := strconv.Atoi(s.first("connecttimeout"))
	h := &hop{
		login: login, user: s.user(login.Username), address: net.JoinHostPort(host, port), via: via, home: r.home,
		timeout:    time.Duration(cmp.Or(login.ConnectionTimeout, seconds, 10)) * time.Second,
		keyAddress: net.JoinHostPort(strings.ToLower(host), port),
		hashNames:  s.enabled("hashknownhosts"), identitiesOnly: s.enabled("identitiesonly"),
	}
	if name := s.first("hostkeyalias"); name != "" {
		h.keyAddress = net.JoinHostPort(name, "22")
	}

	local := localUser().Username
	tokens := []string{"%%", "%", "%h", host, "%p", port, "%r", h.user, "%n", alias, "%d", r.home, "%u", local}
	paths := func(names ...string) (expanded []string) {
		for _, name := range names {
			if name != "" && name != "none" {
				expanded = append(expanded, r.expandHome(expandEnv(strings.NewReplacer(tokens...).Replace(name))))
			}
		}
		return expanded
	}
	h.identities, h.certificates = paths(s.all("identityfile")...), paths(s.all("certificatefile")...)
	h.agent = strings.Join(paths(agentSocket(s.first("identityagent"))), "")

	h.knownHosts = []string{login.KnownHosts}
	if login.KnownHosts == "" {
		own := paths(s.words("userknownhostsfile")...)
		if len(own) == 0 {
			own = paths("~/.ssh/known_hosts", "~/.ssh/known_hosts2")
		}
		h.knownHosts = slices.Concat(own, paths(cmp.Or(s.first("globalknownhostsfile"), "/etc/ssh/ssh_known_hosts")))
		if r.nodeKnownHosts != "" {
			h.knownHosts = slices.Insert(h.knownHosts, 0, r.nodeKnownHosts)
		}
	}

	if via != nil || len(s["proxy"]) == 0 || strings.EqualFold(s.first("proxy"), "none") {
		return h, nil
	}
	if proxy := s["proxy"][0]; proxy.keyword == "proxycommand" {
		for i := 3; i < len(tokens); i += 2 {
			if strings.Contains(proxy.text, tokens[i-1]) && shellescape.Quote(tokens[i]) != tokens[i] {
				return nil, fmt.Errorf("%q cannot stand for %s in a ProxyCommand, as the shell would interpret it",
					tokens[i], tokens[i-1])
			}
		}
		h.proxyCommand = strings.NewReplacer(tokens...).Replace(proxy.text)
		return h, nil
	}
	var err error
	h.via, err = r.jumps(strings.NewReplacer(tokens...).Replace(s.first("proxy")), depth+1)
	return h, err
}

// jumps returns the last hop of a ProxyJump list.
func (r router) jumps(list string, depth int) (via *hop, err error) {
	for jump := range strings.SplitSeq(list, ",") {
		address, err := url.Parse("ssh://" + strings.TrimPrefix(jump, "ssh://"))
		if err != nil || address.Hostname() == "" {
			return nil, fmt.Errorf("ProxyJump %q in ~/.ssh/config is not [user@]host[:port]", jump)
		}
		login := inventory.Login{Username: address.User.Username()}
		login.ConnectionPort, _ = strconv.Atoi(address.Port())
		if login.Username == "" {
			// The inventory does not know this host, so the default is OpenSSH's.
			login.Username = cmp.Or(r.lookup(address.Hostname(), localUser().Username).first("user"), localUser().Username)
		}
		if via, err = r.hop(address.Hostname(), login, via, depth); err != nil {
			return nil, err
		}
		via.label = "jump host " + address.Hostname()
	}
	return via, nil
}

func agentSocket(setting string) string {
	switch {
	case setting == "" || setting == "SSH_AUTH_SOCK":
		return "${SSH_AUTH_SOCK}"
	case strings.HasPrefix(setting, "$") && !strings.HasPrefix(setting, "${"):
		return "${" + setting[1:] + "}"
	}
	return setting
}

var bracedVariable = regexp.MustCompile(`\$\{\w+\}`)

func expandEnv(text string) string { return bracedVariable.ReplaceAllStringFunc(text, os.ExpandEnv) }

// localUser is empty where the user has no entry, as in some containers.
func localUser() user.User {
	if current, err := user.Current(); err == nil {
		return *current
	}
	return user.User{}
}
