package ssh

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	cryptossh "golang.org/x/crypto/ssh"
)

var (
	errNoCredentials = errors.New("nothing is left to log in with")
	errLockedKey     = errors.New("the key is encrypted")
)

// credentials is what one attempt offers one server, in order: the keys named for the host,
// the password, then the agent's other keys and the default ones. Servers allow few attempts.
type credentials struct {
	user     string
	offers   []offer
	tried    []string
	allowed  []string
	problems []string
	wanted   *keyFile // an encrypted key that the server would accept
}

type offer struct {
	kind   string // the protocol's name for the method
	label  string
	method cryptossh.AuthMethod
	key    cryptossh.PublicKey
}

func (k *keyring) credentials(h *hop) (*credentials, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	c := &credentials{user: h.user}

	if h.login.Keyfile != "" {
		f := k.file(h.login.Keyfile)
		if f.signer == nil && k.held(h, f) == nil {
			if err := k.decrypt(f); err != nil && h.login.Password == "" {
				return nil, err
			}
		}
		k.offerFile(c, h, f)
	} else if h.login.Password != "" {
		c.offerPassword(h.login.Password.Reveal())
	}
	for _, path := range h.identities {
		k.offerFile(c, h, k.file(path))
	}
	if h.login.Keyfile != "" && h.login.Password != "" {
		c.offerPassword(h.login.Password.Reveal())
	}

	var defaults []*keyFile
	if h.login.Keyfile == "" && h.defaultKeys {
		for _, name := range []string{"id_rsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk"} {
			if f := k.file(filepath.Join(h.home, ".ssh", name)); !errors.Is(f.err, fs.ErrNotExist) {
				defaults = append(defaults, f)
			}
		}
	}
	for _, f := range defaults {
		if k.held(h, f) != nil {
			k.offerFile(c, h, f)
		}
	}
	if !h.identitiesOnly {
		for _, signer := range k.agentKeys(h.agent) {
			c.offerKey("the agent's keys", signer)
		}
	}
	for _, f := range defaults {
		k.offerFile(c, h, f)
	}
	return c, nil
}

// held returns the agent's signer for a key file, if it has one.
func (k *keyring) held(h *hop, f *keyFile) cryptossh.Signer {
	for _, signer := range k.agentKeys(h.agent) {
		if f.public != nil && sameKey(signer.PublicKey(), f.public) {
			return signer
		}
	}
	return nil
}

func (k *keyring) offerFile(c *credentials, h *hop, f *keyFile) {
	signer := f.signer
	if signer == nil {
		signer = k.held(h, f)
	}
	if signer == nil && (f.public == nil || k.passphrase == nil) && k.decrypt(f) == nil {
		signer = f.signer
	}
	if signer == nil && f.err != nil {
		c.problems = append(c.problems, f.err.Error())
		return
	}
	if signer == nil {
		signer = lockedKey{f.public, func() { c.wanted = f }}
	}
	for _, path := range append([]string{f.path + "-cert.pub"}, h.certificates...) {
		if certificate, ok := readPublicKey(path).(*cryptossh.Certificate); ok {
			// This fails for a certificate of another key.
			if certified, err := cryptossh.NewCertSigner(certificate, signer); err == nil {
				c.offerKey(path, certified)
			}
		}
	}
	c.offerKey(f.path, signer)
}

func (c *credentials) offerKey(label string, signer cryptossh.Signer) {
	key := signer.PublicKey()
	if !slices.ContainsFunc(c.offers, func(o offer) bool { return o.key != nil && sameKey(o.key, key) }) {
		c.offers = append(c.offers, offer{"publickey", label, cryptossh.PublicKeys(signer), key})
	}
}

func (c *credentials) offerPassword(password string) {
	answered := false
	challenge := func(_, _ string, questions []string, echoes []bool) ([]string, error) {
		if len(questions) == 0 {
			return nil, nil
		}
		if answered || len(questions) > 1 || echoes[0] {
			c.problems = append(c.problems, fmt.Sprintf("the server asks for more than a password: %q", questions))
			return make([]string, len(questions)), nil
		}
		answered = true
		return []string{password}, nil
	}
	c.offers = append(c.offers,
		offer{kind: "password", label: "the password", method: cryptossh.Password(password)},
		offer{kind: "keyboard-interactive", label: "the password", method: cryptossh.KeyboardInteractive(challenge)})
}

// next picks the first unused offer of a kind that the server takes.
func (c *credentials) next(state *cryptossh.ClientAuthContext) (cryptossh.AuthMethod, error) {
	if c.wanted != nil {
		return nil, errLockedKey
	}
	c.allowed = state.AllowedMethods
	i := slices.IndexFunc(c.offers, func(o offer) bool { return slices.Contains(c.allowed, o.kind) })
	if i < 0 {
		return nil, errNoCredentials
	}
	chosen := c.offers[i]
	c.offers = slices.Delete(c.offers, i, i+1)
	if chosen.key == nil {
		// A wrong password counts once towards locking the account, not once for each way to send it.
		c.offers = slices.DeleteFunc(c.offers, func(o offer) bool { return o.key == nil })
	}
	if !slices.Contains(c.tried, chosen.label) {
		c.tried = append(c.tried, chosen.label)
	}
	return chosen.method, nil
}

func (c *credentials) refusal() error {
	detail := "tried " + strings.Join(c.tried, ", ")
	if len(c.tried) == 0 {
		detail = "there is no key or password to try: set keyfile or password"
	}
	details := append([]string{detail, "the server takes " + strings.Join(c.allowed, ", ")}, slices.Compact(c.problems)...)
	if c.user == "root" && len(c.tried) > 0 {
		details = append(details, "many providers refuse root: "+nameAnotherUser)
	}
	return fmt.Errorf("login refused for %s: %s", c.user, strings.Join(details, "; "))
}

// lockedKey offers the public half of an encrypted key, so that the user is asked only for a key that will work.
type lockedKey struct {
	public cryptossh.PublicKey
	wanted func()
}

func (l lockedKey) PublicKey() cryptossh.PublicKey { return l.public }

func (l lockedKey) Sign(io.Reader, []byte) (*cryptossh.Signature, error) {
	l.wanted()
	return nil, errLockedKey
}

func (l lockedKey) SignWithAlgorithm(rand io.Reader, data []byte, _ string) (*cryptossh.Signature, error) {
	return l.Sign(rand, data)
}
