package policy

import (
	"strings"
	"testing"
)

func TestEncryptionIsReadAsItWasWritten(t *testing.T) {
	for _, writes := range []bool{false, true} {
		written := Encryption{Key: NewKey(), Writes: writes}
		text := written.Text()
		if read, err := ParseEncryption(text); err != nil || read != written {
			t.Errorf("writes=%v: read back as another, %v", writes, err)
		}
		if encryptsFirst := strings.Index(text, "secretbox") < strings.Index(text, "identity"); encryptsFirst != writes {
			t.Errorf("writes=%v: the providers are in the wrong order", writes)
		}
		_, err := ParseEncryption(strings.Replace(text, "- secrets", "- configmaps", 1))
		if err == nil || strings.Contains(err.Error(), written.Key.Reveal()) {
			t.Errorf("an edited file must be refused, with no key in the message")
		}
	}
}

// A difference would make the files that earlier releases wrote count as edited.
func TestTheFileWithOneKeyIsAsReleased(t *testing.T) {
	const (
		head      = "apiVersion: apiserver.config.k8s.io/v1\nkind: EncryptionConfiguration\nresources:\n- providers:\n"
		identity  = "  - identity: {}\n"
		secretbox = "  - secretbox:\n      keys:\n      - name: key1\n        secret: a2V5+/8=\n"
		tail      = "  resources:\n  - secrets\n"
	)
	for writes, released := range map[bool]string{false: head + identity + secretbox + tail, true: head + secretbox + identity + tail} {
		file := Encryption{Key: "a2V5+/8=", Writes: writes}
		if read, err := ParseEncryption(released); file.Text() != released || read != file || err != nil {
			t.Errorf("writes=%v: %v; the file is\n%s", writes, err, file.Text())
		}
	}
}

func TestEncryptionWithTwoKeys(t *testing.T) {
	for _, written := range []Encryption{
		{Key: NewKey(), Second: NewKey(), SecondGeneration: 1, Writes: true},
		{Key: NewKey(), Generation: 1, Second: NewKey(), Writes: true},
		{Key: NewKey(), Generation: 9, Second: NewKey(), SecondGeneration: 8},
	} {
		text := written.Text()
		if read, err := ParseEncryption(text); err != nil || read != written {
			t.Errorf("generation %d: read back as another, %v", written.Generation, err)
		}
		if strings.Index(text, written.Key.Reveal()) > strings.Index(text, written.Second.Reveal()) {
			t.Error("the key that is only read comes first, and so would write")
		}
		third := "      - name: key30\n        secret: dGhpcmQ=\n"
		if _, err := ParseEncryption(strings.Replace(text, written.Second.Reveal()+"\n", written.Second.Reveal()+"\n"+third, 1)); err == nil {
			t.Error("a third key would be lost")
		}
	}
}
