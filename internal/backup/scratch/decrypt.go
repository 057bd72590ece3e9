package scratch

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"encoding/base64"
	"errors"
	"fmt"

	"golang.org/x/crypto/nacl/secretbox"

	"installer/internal/backup"
)

// encryptedMark is followed by PROVIDER:VERSION:KEYNAME: and the cipher text.
const encryptedMark = "k8s:enc:"

var errKMS = errors.New("it is encrypted by a KMS, whose key is not in a backup")

// ciphers return nil for a text that the key does not open.
var ciphers = map[string]func(key, text []byte, etcdKey string) []byte{
	"secretbox": openSecretbox, "aesgcm": openGCM, "aescbc": openCBC,
}

func (s stored) encrypted() bool { return bytes.HasPrefix(s.value, []byte(encryptedMark)) }

// plain returns the value, decrypted if need be.
func (s stored) plain(keys []backup.EncryptionKey) ([]byte, error) {
	if !s.encrypted() {
		return s.value, nil
	}
	fields := bytes.SplitN(s.value[len(encryptedMark):], []byte(":"), 4)
	if len(fields) < 4 {
		return nil, errors.New("it is damaged")
	}
	provider, name := string(fields[0]), string(fields[2])
	if provider == "kms" {
		return nil, errKMS
	}
	for _, key := range keys {
		raw, err := base64.StdEncoding.DecodeString(key.Secret.Reveal())
		if open := ciphers[provider]; err == nil && open != nil && key.Provider == provider && key.Name == name {
			// CBC has no checksum, so the result itself must tell whether the key was right.
			if value := open(raw, fields[3], s.key); isProtobuf(value) || isJSON(value) {
				return value, nil
			}
		}
	}
	return nil, fmt.Errorf("the backup lacks the %s key %q that it was encrypted with", provider, name)
}

func openSecretbox(key, text []byte, _ string) []byte {
	const keySize, nonceSize = 32, 24
	if len(key) != keySize || len(text) < nonceSize {
		return nil
	}
	value, _ := secretbox.Open(nil, text[nonceSize:], (*[nonceSize]byte)(text), (*[keySize]byte)(key))
	return value
}

func openGCM(key, text []byte, etcdKey string) []byte {
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil
	}
	gcm, _ := cipher.NewGCMWithRandomNonce(block) // the block is AES
	value, _ := gcm.Open(nil, nil, text, []byte(etcdKey))
	return value
}

func openCBC(key, text []byte, _ string) []byte {
	block, err := aes.NewCipher(key)
	if err != nil || len(text) < 2*aes.BlockSize || len(text)%aes.BlockSize != 0 {
		return nil
	}
	value := make([]byte, len(text)-aes.BlockSize)
	cipher.NewCBCDecrypter(block, text[:aes.BlockSize]).CryptBlocks(value, text[aes.BlockSize:])
	padding := value[len(value)-1]
	if value, padded := bytes.CutSuffix(value, bytes.Repeat([]byte{padding}, int(padding))); padded && padding > 0 {
		return value
	}
	return nil
}
