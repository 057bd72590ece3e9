package ssh

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/skeema/knownhosts"
	cryptossh "golang.org/x/crypto/ssh"
	xknownhosts "golang.org/x/crypto/ssh/knownhosts"

	"installer/internal/remote"
)

type hostKeyError struct{ message string }

func (e *hostKeyError) Error() string { return e.message }

func (e *hostKeyError) Unwrap() error { return remote.ErrHostKey }

func untrusted(format string, args ...any) error { return &hostKeyError{fmt.Sprintf(format, args...)} }

// hostKeys holds the known_hosts files as first read, and the keys accepted since.
type hostKeys struct {
	acceptNew bool
	warn      func(string)

	mu       sync.Mutex
	files    map[string]*knownHosts
	accepted map[[2]string]cryptossh.PublicKey // by file and address
}

// trustPolicy says which key types to ask one host for, and judges its answer.
type trustPolicy struct {
	algorithms []string
	check      func(cryptossh.PublicKey) error
	// untried holds the types left to ask for when only a fingerprint is pinned, which hides its type.
	untried []string
}

func (p *trustPolicy) tryAnotherType() bool {
	if len(p.untried) == 0 {
		return false
	}
	p.algorithms, p.untried = preferring(p.untried[0]), p.untried[1:]
	return true
}

// preferring lists all host key algorithms, those given first, so that a host with
// none of the recorded types is reported as changed. Certificates come last unless asked for.
func preferring(first ...string) []string {
	return slices.Concat(first, []string{
		cryptossh.KeyAlgoED25519, cryptossh.KeyAlgoECDSA256, cryptossh.KeyAlgoECDSA384, cryptossh.KeyAlgoECDSA521,
		cryptossh.KeyAlgoRSASHA512, cryptossh.KeyAlgoRSASHA256,
	}, certificateAlgorithms())
}

func certificateAlgorithms() []string {
	isPlain := func(name string) bool { return !strings.Contains(name, "-cert-") }
	return slices.DeleteFunc(cryptossh.SupportedAlgorithms().HostKeys, isPlain)
}

func describe(key cryptossh.PublicKey) string {
	return key.Type() + " " + cryptossh.FingerprintSHA256(key)
}

func sameKey(a, b cryptossh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }

func plainKey(key cryptossh.PublicKey) cryptossh.PublicKey {
	if certificate, ok := key.(*cryptossh.Certificate); ok {
		return certificate.Key
	}
	return key
}

func pinnedPolicy(pin string) (*trustPolicy, error) {
	policy := &trustPolicy{algorithms: preferring()}
	fingerprint := strings.TrimRight(strings.TrimSpace(pin), "=")
	if strings.HasPrefix(fingerprint, "SHA256:") {
		policy.untried = []string{cryptossh.KeyAlgoECDSA256, cryptossh.KeyAlgoRSASHA512}
	} else {
		key, _, _, _, err := cryptossh.ParseAuthorizedKey([]byte(pin))
		if err != nil {
			return nil, errors.New("host_key is neither a public key (ssh-ed25519 AAAA...) nor a fingerprint (SHA256:...)")
		}
		fingerprint = cryptossh.FingerprintSHA256(key)
		policy.algorithms = preferring(signatureAlgorithms(key)...)
	}
	var mismatch error
	policy.check = func(key cryptossh.PublicKey) error {
		if key = plainKey(key); cryptossh.FingerprintSHA256(key) == fingerprint {
			return nil
		}
		if mismatch == nil {
			mismatch = untrusted("the host key has changed: the host offers %s, but host_key pins %s",
				describe(key), fingerprint)
		}
		return mismatch
	}
	return policy, nil
}

func (k *hostKeys) policy(h *hop) (*trustPolicy, error) {
	if h.login.HostKey != "" {
		return pinnedPolicy(h.login.HostKey)
	}
	db, err := k.load(h.knownHosts)
	if err != nil {
		return nil, err
	}
	address, fallbacks := h.keyAddresses[0], h.keyAddresses[1:]
	recorded := db.HostKeys(address)
	if len(recorded) == 0 && h.typedAlias != "" && h.typedAlias != address {
		address, recorded = h.typedAlias, db.HostKeys(h.typedAlias)
	}
	preferred := algorithmsOf(recorded)
	if !slices.ContainsFunc(recorded, func(key knownhosts.PublicKey) bool { return !key.Cert }) {
		for _, fallback := range fallbacks {
			preferred = append(preferred, algorithmsOf(db.HostKeys(fallback))...)
		}
	}
	check := func(offered cryptossh.PublicKey) error {
		key, err := plainKey(offered), verify(db, address, offered)
		if err == nil {
			return nil
		}
		if revoked, ok := errors.AsType[*xknownhosts.RevokedError](err); ok {
			return untrusted("the host key %s is revoked at %s:%d",
				describe(key), db.origin[revoked.Revoked.Filename], revoked.Revoked.Line)
		}
		mismatch, ok := errors.AsType[*xknownhosts.KeyError](err)
		if !ok {
			return untrusted("the host key %s cannot be verified: %v", describe(key), err)
		}
		for _, known := range mismatch.Want {
			isAuthority := func(r knownhosts.PublicKey) bool { return r.Cert && sameKey(r, known.Key) }
			if !slices.ContainsFunc(recorded, isAuthority) {
				return untrusted("the host key has changed: the host offers %s, but %s:%d records %s; "+
					"someone may be intercepting the connection; if the host was rebuilt, remove that line",
					describe(key), db.origin[known.Filename], known.Line, describe(known.Key))
			}
		}
		// A line with no port can vouch for a key. If it has another, that may be another sshd's on the same machine.
		if slices.ContainsFunc(fallbacks, func(fallback string) bool { return verify(db, fallback, offered) == nil }) {
			return nil
		}
		return k.unknownHost(h, key)
	}
	return &trustPolicy{algorithms: preferring(preferred...), check: check}, nil
}

// algorithmsOf returns those with which a host can prove one of the recorded keys.
func algorithmsOf(recorded []knownhosts.PublicKey) (algorithms []string) {
	for _, key := range recorded {
		if key.Cert {
			algorithms = append(certificateAlgorithms(), algorithms...) // an authority may sign keys of any type
		} else {
			algorithms = append(algorithms, signatureAlgorithms(key)...)
		}
	}
	return algorithms
}

func signatureAlgorithms(key cryptossh.PublicKey) []string {
	if key.Type() == cryptossh.KeyAlgoRSA {
		return []string{cryptossh.KeyAlgoRSASHA512, cryptossh.KeyAlgoRSASHA256, cryptossh.KeyAlgoRSA}
	}
	return []string{key.Type()}
}

// verify takes a certificate that no authority vouches for as its plain key.
func verify(db *knownHosts, address string, offered cryptossh.PublicKey) error {
	err := db.HostKeyCallback()(address, &net.TCPAddr{}, offered)
	if _, certified := offered.(*cryptossh.Certificate); certified && err != nil {
		return verify(db, address, plainKey(offered))
	}
	return err
}

func (k *hostKeys) load(files []string) (*knownHosts, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	id := strings.Join(files, "\x00")
	if db := k.files[id]; db != nil {
		return db, nil
	}
	var usable []string
	for _, file := range files {
		switch _, err := xknownhosts.New(file); {
		case err == nil:
			usable = append(usable, file)
		case errors.Is(err, fs.ErrNotExist):
		case strings.Contains(err.Error(), "no valid entries"):
			k.warn(file + " holds only damaged lines, which are skipped")
		default:
			return nil, fmt.Errorf("read the known hosts in %s: %w", file, err)
		}
	}
	db, err := readKnownHosts(usable)
	if err != nil {
		return nil, err
	}
	k.files[id] = db
	return db, nil
}

// unknownHost decides on a host that the files do not list.
func (k *hostKeys) unknownHost(h *hop, key cryptossh.PublicKey) error {
	file, address := h.recordIn, h.keyAddresses[0]
	if file == "" {
		return untrusted("unknown host key %s, and UserKnownHostsFile is none: check it, then set host_key or known_hosts",
			describe(key))
	}
	if !k.acceptNew {
		return untrusted("unknown host key %s: check it, then add it to %s or run again with --accept-new-host-keys",
			describe(key), file)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	id := [2]string{file, address}
	if earlier := k.accepted[id]; earlier != nil {
		if !sameKey(earlier, key) {
			return untrusted("the host key has changed during this run, from %s to %s", describe(earlier), describe(key))
		}
		return nil
	}
	name := xknownhosts.Normalize(address)
	if strings.ContainsAny(name, " \t\r\n,*?!#") {
		return untrusted("%q cannot be recorded as a host name in %s", name, file)
	}
	if h.hashNames {
		name = xknownhosts.HashHostname(name)
	}
	if err := appendLine(file, name+" "+string(cryptossh.MarshalAuthorizedKey(key))); err != nil {
		return untrusted("the new host key %s cannot be recorded: %v", describe(key), err)
	}
	k.accepted[id] = key
	return nil
}

func appendLine(file, line string) (err error) {
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(file, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	_ = syscall.Flock(int(f.Fd()), syscall.LOCK_EX) // some network file systems have no locks
	if size, _ := f.Seek(0, io.SeekEnd); size > 0 {
		last := make([]byte, 1)
		if _, err := f.ReadAt(last, size-1); err == nil && last[0] != '\n' {
			line = "\n" + line
		}
	}
	_, err = f.WriteString(line)
	return err
}
