package backup

import (
	"sigs.k8s.io/yaml"

	"installer/internal/secret"
)

// EncryptionKey is a key with which the API server encrypts objects in etcd.
type EncryptionKey struct {
	Provider, Name string
	Secret         secret.Value // in base64
}

// EncryptionKeys returns the keys of the EncryptionConfiguration among the files, which may have any name.
func (c Contents) EncryptionKeys() (keys []EncryptionKey) {
	for _, file := range c.Files {
		var config struct {
			Kind      string
			Resources []struct {
				Providers []map[string]struct {
					Keys []struct{ Name, Secret string }
				}
			}
		}
		if yaml.Unmarshal([]byte(file.Content), &config) != nil || config.Kind != "EncryptionConfiguration" {
			continue
		}
		for _, resource := range config.Resources {
			for _, provider := range resource.Providers {
				for name, settings := range provider {
					for _, key := range settings.Keys {
						keys = append(keys, EncryptionKey{name, key.Name, secret.Value(key.Secret)})
					}
				}
			}
		}
	}
	return keys
}
