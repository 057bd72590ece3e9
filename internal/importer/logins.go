package importer

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"installer/internal/ansible"
	"installer/internal/diag"
	"installer/internal/doc"
	"installer/internal/inventory"
	"installer/internal/secret"
	"installer/schema"
)

const (
	// bastion is the name by which Kubespray knows its jump host.
	bastion = "bastion"
	// loginTimeout is the default of connection_timeout.
	loginTimeout = 10
)

// Options say how to log in. What they set wins over the Ansible inventory.
type Options struct {
	// Target and Gateway are [USER@]HOST[:PORT]. With Ansible, Target may be empty.
	Target, Gateway     string
	Keyfile, KnownHosts string
	Port                int
	// PasswordEnv and SudoPasswordEnv name environment variables.
	PasswordEnv, SudoPasswordEnv string
	// Ansible is the path of a Kubespray inventory.
	Ansible string
}

// Logins knows how to reach each host.
type Logins struct {
	options  Options
	given    inventory.Login
	first    inventory.Node
	gateways []inventory.Gateway
	// listed has the Ansible inventory's hosts, by each of their names and addresses.
	listed map[string]inventory.Node
	// Warnings name what the Ansible inventory has that is not used.
	Warnings []string
}

var envName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// NewLogins checks the options and reads the Ansible inventory. Its errors are refusals.
func NewLogins(options Options) (*Logins, error) {
	l := &Logins{options: options, listed: map[string]inventory.Node{}}
	if err := l.read(); err != nil {
		return nil, diag.Refuse("%w", err)
	}
	return l, nil
}

// Secrets returns the passwords.
func (l *Logins) Secrets() []secret.Value {
	return []secret.Value{l.given.Password, l.given.SudoPassword}
}

func (l *Logins) read() error {
	options := l.options
	target, given, err := splitTarget(options.Target)
	if err != nil {
		return err
	}
	given.ConnectionPort, given.ConnectionTimeout = cmp.Or(given.ConnectionPort, options.Port), loginTimeout
	if options.Port < 0 || options.Port > 65535 {
		return fmt.Errorf("--port: %d is not a port", options.Port)
	}
	given.Keyfile, given.KnownHosts = absolute(options.Keyfile), absolute(options.KnownHosts)
	if _, err := os.Stat(given.Keyfile); given.Keyfile != "" && err != nil {
		return fmt.Errorf("--keyfile: %w", err)
	}
	for password, name := range map[*secret.Value]string{
		&given.Password: options.PasswordEnv, &given.SudoPassword: options.SudoPasswordEnv,
	} {
		if *password = secret.Value(os.Getenv(name)); name != "" && (*password == "" || !envName.MatchString(name)) {
			// The name is not quoted, since it may be the password itself.
			return errors.New("--password-env and --sudo-password-env take the name of an environment variable that is set")
		}
	}
	l.given = given
	if options.Gateway != "" {
		address, login, err := splitTarget(options.Gateway)
		if err != nil {
			return fmt.Errorf("--gateway: %w", err)
		}
		l.useGateway(address, login)
	}
	if options.Ansible != "" {
		controlPlane, err := l.readAnsible()
		if err != nil {
			return fmt.Errorf("--ansible: %w", err)
		}
		target = cmp.Or(target, controlPlane)
	}
	if target == "" {
		return errors.New("name a control plane as [USER@]HOST, or an --ansible inventory with a kube_control_plane")
	}
	l.first = l.node(target, target)
	return nil
}

var targetForm = regexp.MustCompile(`^[\w\[:][\w.:\[\]-]*$`)

func splitTarget(target string) (address string, login inventory.Login, _ error) {
	at := strings.LastIndex(target, "@")
	address, login.Username = target[at+1:], target[:max(at, 0)]
	if strings.Contains(login.Username, ":") || address != "" && !targetForm.MatchString(address) {
		return "", login, errors.New("a host is written as [USER@]HOST[:PORT], with no scheme and no password")
	}
	name, port, err := net.SplitHostPort(address)
	if err != nil {
		return strings.Trim(address, "[]"), login, nil
	}
	login.ConnectionPort, err = parsePort(port)
	return name, login, err
}

func parsePort(text string) (int, error) {
	port, err := strconv.ParseUint(cmp.Or(text, "0"), 10, 16)
	if err != nil {
		return 0, fmt.Errorf("%q is not a port", text)
	}
	return int(port), nil
}

// absolute makes a path mean the same wherever the file is saved.
func absolute(path string) string {
	if rest, found := strings.CutPrefix(path, "~/"); found {
		home, _ := os.UserHomeDir()
		return filepath.Join(home, rest)
	} else if full, err := filepath.Abs(path); path != "" && err == nil {
		return full
	}
	return path
}

func (l *Logins) useGateway(address string, login inventory.Login) {
	login.Username, login.Keyfile = cmp.Or(login.Username, l.given.Username), cmp.Or(l.given.Keyfile, login.Keyfile)
	login.KnownHosts, login.ConnectionTimeout = l.given.KnownHosts, loginTimeout
	l.gateways = []inventory.Gateway{{Login: login, Name: bastion, Address: address}}
}

func (l *Logins) putGateways(root *doc.Node) {
	for _, gateway := range l.gateways {
		item := loginKeys(gateway.Login, "")
		item["name"], item["address"] = gateway.Name, gateway.Address
		put(root, []any{item}, "gateway_nodes")
	}
}

// readAnsible returns the name of the first control plane.
func (l *Logins) readAnsible() (controlPlane string, _ error) {
	inv, err := ansible.Read(l.options.Ansible)
	if err != nil {
		return "", err
	}
	for _, path := range inv.Encrypted {
		l.warn("%s is encrypted, and was not read", path)
	}
	for _, h := range inv.Hosts {
		node, err := l.fromAnsible(h)
		if err != nil {
			return "", fmt.Errorf("%s: %w", h.Name, err)
		}
		if h.Name == bastion && l.gateways == nil {
			l.useGateway(node.ConnectTo, node.Login)
		}
		if controlPlane == "" && slices.Contains(h.Groups, "kube_control_plane") {
			controlPlane = h.Name
		}
		l.listed[strings.ToLower(h.Name)] = node
		for _, alias := range []string{h.Vars["ip"], h.Vars["access_ip"], h.Vars["ip6"], node.ConnectTo} {
			if _, taken := l.listed[alias]; alias != "" && !taken {
				l.listed[alias] = node
			}
		}
	}
	return controlPlane, nil
}

func (l *Logins) fromAnsible(h ansible.Host) (node inventory.Node, err error) {
	plain := func(names ...string) string {
		value := h.Vars.First(names...)
		if value == ansible.Vault || schema.IsTemplate(value) {
			l.warn("%s is a template or is encrypted, and is not used", names[0])
			return ""
		}
		return value
	}
	node.Name, node.ConnectTo = h.Name, cmp.Or(plain("ansible_host", "ansible_ssh_host"), h.Name)
	node.Username = plain("ansible_user", "ansible_ssh_user")
	node.Keyfile = absolute(plain("ansible_ssh_private_key_file", "ansible_private_key_file"))
	_ = node.InternalAddress.UnmarshalText([]byte(plain("ip", "access_ip"))) // only for a Node that reports none
	if h.Vars.First("ansible_password", "ansible_ssh_pass", "ansible_ssh_password") != "" && l.given.Password == "" {
		l.warn("ansible_password is not used; give it with --password-env")
	}
	if h.Vars.First("ansible_become_password", "ansible_become_pass") != "" && l.given.SudoPassword == "" {
		l.warn("ansible_become_password is not used; give it with --sudo-password-env")
	}
	if h.Vars.First("ansible_ssh_common_args", "ansible_ssh_extra_args") != "" {
		l.warn("ansible_ssh_common_args and ansible_ssh_extra_args are not used; use --gateway or ~/.ssh/config")
	}
	node.ConnectionPort, err = parsePort(plain("ansible_port", "ansible_ssh_port"))
	return node, err
}

func (l *Logins) warn(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(l.Warnings, text) {
		l.Warnings = append(l.Warnings, text)
	}
}

// node returns the login of a host. It is reached at the first address, unless the Ansible inventory knows better.
func (l *Logins) node(name string, addresses ...string) inventory.Node {
	node := inventory.Node{ConnectTo: addresses[0]}
	for _, key := range append([]string{strings.ToLower(name)}, addresses...) {
		if listed, found := l.listed[key]; found {
			node = listed
			break
		}
	}
	node.Name, node.Login = name, l.over(node.Login)
	node.ConnectionPort = cmp.Or(l.given.ConnectionPort, node.ConnectionPort)
	if l.gateways != nil {
		node.Gateway = bastion
	}
	return node
}

// over lays what the user has given over a login.
func (l *Logins) over(login inventory.Login) inventory.Login {
	login.Username, login.Keyfile = cmp.Or(l.given.Username, login.Username), cmp.Or(l.given.Keyfile, login.Keyfile)
	login.KnownHosts, login.ConnectionTimeout = cmp.Or(l.given.KnownHosts, login.KnownHosts), loginTimeout
	login.Password, login.SudoPassword = l.given.Password, l.given.SudoPassword
	return login
}

// loginKeys returns the keys of a login in the file, without its passwords.
func loginKeys(login inventory.Login, gateway string) map[string]any {
	keys := map[string]any{
		"username": login.Username, "keyfile": login.Keyfile, "known_hosts": login.KnownHosts,
		"connection_port": login.ConnectionPort, "gateway": gateway,
	}
	for key, value := range keys {
		if value == "" || value == 0 {
			delete(keys, key)
		}
	}
	return keys
}

// passwordKeys returns the templates that read the passwords.
func (l *Logins) passwordKeys() map[string]any {
	keys := map[string]any{}
	for key, name := range map[string]string{
		"password": l.options.PasswordEnv, "sudo_password": l.options.SudoPasswordEnv,
	} {
		if name != "" {
			keys[key] = doc.New(fromEnv(name), "")
		}
	}
	return keys
}

func fromEnv(name string) string { return "{{ env." + name + " }}" }
