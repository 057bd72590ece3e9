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
