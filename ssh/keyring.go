package ssh

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	cryptossh "golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"installer/internal/secret"
)

// keyring reads each key file and agent once, and asks for each passphrase once.
type keyring struct {
	life       context.Context
	passphrase func(keyfile string) (secret.Value, error)
	warn       func(string)

	mu     sync.Mutex
	files  map[string]*keyFile
	agents map[string][]cryptossh.Signer
}

type keyFile struct {
	path      string
	public    cryptossh.PublicKey // nil if unknown
	signer    cryptossh.Signer    // nil while encrypted, or if unusable
	encrypted []byte
	err       error
}

// file is called with the lock held.
func (k *keyring) file(path string) *keyFile {
	if f := k.files[path]; f != nil {
		return f
	}
	f := &keyFile{path: path, public: readPublicKey(path + ".pub")}
	k.files[path] = f
	content, err := os.ReadFile(path)
	if err != nil {
		f.err = fmt.Errorf("read the key file: %w", err)
		return f
	}
	f.signer, err = cryptossh.ParsePrivateKey(content)
	if locked, ok := errors.AsType[*cryptossh.PassphraseMissingError](err); ok {
		f.encrypted = content
		if locked.PublicKey != nil {
			f.public = locked.PublicKey
		}
	} else if err == nil {
		f.public = f.signer.PublicKey()
	} else if public := readPublicKey(path); public != nil {
		f.public, f.err = public, fmt.Errorf("%s is a public key, and no agent holds its private half", path)
	} else {
		f.err = fmt.Errorf("%s is not a private key in OpenSSH or PEM format: %w", path, err)
	}
	return f
}

// readPublicKey returns nil if the file is missing or holds something else.
func readPublicKey(path string) cryptossh.PublicKey {
	content, _ := os.ReadFile(path)
	key, _, _, _, _ := cryptossh.ParseAuthorizedKey(content)
	return key
}

func (k *keyring) unlock(f *keyFile) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.decrypt(f)
}

// decrypt is called with the lock held, so that other hosts wait for the answer instead of asking again.
func (k *keyring) decrypt(f *keyFile) error {
	if f.signer != nil || f.err != nil {
		return f.err
	}
	if k.passphrase == nil {
		f.err = fmt.Errorf("the key %s is encrypted, and there is no terminal to ask for its passphrase: "+
			"load it into the agent with ssh-add", f.path)
		return f.err
	}
	for range 3 {
		passphrase, err := k.passphrase(f.path)
		if err != nil {
			f.err = fmt.Errorf("read the passphrase of %s: %w", f.path, err)
			return f.err
		}
		if passphrase == "" {
			break
		}
		signer, err := cryptossh.ParsePrivateKeyWithPassphrase(f.encrypted, []byte(passphrase.Reveal()))
		if err == nil {
			f.signer, f.public = signer, signer.PublicKey()
			return nil
		}
		if !errors.Is(err, x509.IncorrectPasswordError) {
			f.err = fmt.Errorf("decrypt %s: %w; load it into the agent with ssh-add", f.path, err)
			return f.err
		}
	}
	f.err = fmt.Errorf("wrong passphrase for %s", f.path)
	return f.err
}

// agentKeys is called with the lock held. An agent that is gone or stuck holds no keys.
func (k *keyring) agentKeys(socket string) []cryptossh.Signer {
	if signers, asked := k.agents[socket]; asked || socket == "" {
		return signers
	}
	var signers []cryptossh.Signer
	conn, err := (&net.Dialer{}).DialContext(k.life, "unix", socket)
	if err == nil {
		context.AfterFunc(k.life, func() { _ = conn.Close() })
		_ = conn.SetDeadline(time.Now().Add(10 * time.Second))
		signers, err = agent.NewClient(conn).Signers()
		_ = conn.SetDeadline(time.Time{})
	}
	if err != nil {
		k.warn(fmt.Sprintf("the SSH agent does not answer, so its keys are not used: %v", err))
	}
	k.agents[socket] = signers
	return signers
}
