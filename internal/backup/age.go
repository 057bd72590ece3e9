package backup

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"filippo.io/age"

	"installer/internal/diag"
)

const (
	ageMagic = "age-encryption.org/"
	// cardStanza carries a Card in an age header, where it can be read without a key. age passes over it.
	cardStanza = "installer-card"
)

// Keys are the private keys that open encrypted backups.
type Keys = []age.Identity

// ErrNoKey is the reason why an encrypted backup does not open without Keys.
var ErrNoKey = errors.New("it is encrypted; pass --identity with the file that holds its age key")

var errWrongKey = errors.New("it is not encrypted to any key in the file that --identity names")

// ReadKeys reads a file from age-keygen. Its errors quote nothing, since a key may have been given as the path.
func ReadKeys(path string) (Keys, error) {
	if strings.Contains(path, "AGE-SECRET-KEY-") {
		return nil, diag.Refuse("--identity takes the name of a file, not the key itself")
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, diag.Refuse("--identity: %w", err)
	}
	defer file.Close()
	keys, err := age.ParseIdentities(file)
	if err != nil {
		return nil, diag.Refuse("--identity: %s is not a file of private keys, as `age-keygen` writes it", path)
	}
	return keys, nil
}

// RestoreCommand returns the command that restores a snapshot which the installer has named.
func RestoreCommand(path string) string {
	if strings.HasSuffix(path, EncryptedSuffix) {
		path += " --identity KEYFILE"
	}
	return "installer restore --from " + path
}

func isEncrypted(file io.ReaderAt) bool {
	start := make([]byte, len(ageMagic))
	_, _ = file.ReadAt(start, 0) // whoever reads on meets the same error
	return string(start) == ageMagic
}

func decrypt(r io.Reader, keys Keys) (io.Reader, error) {
	if len(keys) == 0 {
		return nil, ErrNoKey
	}
	plain, err := age.Decrypt(bufio.NewReader(r), keys...)
	if _, noMatch := errors.AsType[*age.NoIdentityMatchError](err); noMatch {
		return nil, errWrongKey
	} else if err != nil {
		return nil, explain(err)
	}
	return plain, nil
}

// label is a recipient that adds the card. It keeps the file's own key, so that the file can be read back on a machine
// that has only public keys.
type label struct {
	card Card
	key  age.Identity
}

func (l *label) Wrap(fileKey []byte) ([]*age.Stanza, error) {
	l.key = age.NewInjectedFileKeyIdentity(fileKey)
	text, err := json.Marshal(l.card)
	return []*age.Stanza{{Type: cardStanza, Body: text}}, err
}

// encrypt returns a writer that encrypts, and the keys that open what it writes.
func encrypt(w io.Writer, card Card, publicKeys []string) (io.WriteCloser, Keys, error) {
	own := &label{card: card}
	var recipients []age.Recipient
	for i, text := range publicKeys {
		recipient, err := age.ParseX25519Recipient(text)
		if err != nil {
			return nil, nil, fmt.Errorf("backups.encrypt_to[%d] is no public key of age", i)
		}
		recipients = append(recipients, recipient)
	}
	sealed, err := age.Encrypt(w, append(recipients, own)...)
	return sealed, Keys{own.key}, err
}

// labelReader is an identity that opens nothing, and keeps the card's text.
type labelReader struct{ text []byte }

func (l *labelReader) Unwrap(stanzas []*age.Stanza) ([]byte, error) {
	for _, stanza := range stanzas {
		if stanza.Type == cardStanza {
			l.text = stanza.Body
		}
	}
	return nil, age.ErrIncorrectIdentity
}

func readLabel(r io.Reader) (Card, error) {
	found := &labelReader{}
	if _, err := decrypt(r, Keys{found}); !errors.Is(err, errWrongKey) {
		return Card{}, err
	}
	if found.text == nil {
		return Card{}, errors.New("it is encrypted, and does not say which cluster it is a backup of")
	}
	return ParseCard(found.text)
}
