// Package kubeconfig puts a cluster's credentials into a kubeconfig file on this machine.
package kubeconfig

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	yamlstream "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/tools/clientcmd"
	clientapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/yaml"

	"installer/internal/secretfile"
)

// object is untyped, so that fields which this release does not know survive a merge.
type object = map[string]any

// Merge puts a cluster, a user and a context, all called name, into the file at path, and keeps its other entries.
// The context becomes current only if none is. The file is replaced atomically, through symlinks, with mode 0600.
// tlsServerName may be empty.
func Merge(path, name string, adminConf []byte, server, tlsServerName string) error {
	return MergeWith(secretfile.Draft, path, name, adminConf, server, tlsServerName)
}

// MergeWith is Merge with a choice of how the new file is begun.
func MergeWith(draft secretfile.Drafter, path, name string, adminConf []byte, server, tlsServerName string) error {
	file, config, holds, err := merged(path, name, adminConf, server, tlsServerName)
	if err != nil || holds {
		return err
	}
	content, err := yaml.Marshal(config)
	if err != nil {
		return err
	}
	if err := file.replace(draft, content); err != nil {
		return fmt.Errorf("writing %s: %w", path, err)
	}
	return nil
}

// Holds reports whether Merge would leave the file as it is.
func Holds(path, name string, adminConf []byte, server, tlsServerName string) (bool, error) {
	_, _, holds, err := merged(path, name, adminConf, server, tlsServerName)
	return holds, err
}

// Usable returns why Merge would refuse the file, before any credentials are known.
func Usable(path string) error {
	standIn := []byte("x")
	_, err := Holds(path, "x", Credentials{standIn, standIn, standIn}.AdminConf(), "", "")
	return err
}

func merged(path, name string, adminConf []byte, server, tlsServerName string) (*localFile, object, bool, error) {
	credentials, err := Extract(adminConf)
	if err != nil {
		return nil, nil, false, err
	}
	file, err := readFile(path)
	if err != nil {
		return nil, nil, false, err
	}
	before, err := parse(file.content)
	if err != nil {
		return nil, nil, false, fmt.Errorf("%s is not a kubeconfig that can be added to, and was left alone: %w", path, err)
	}

	encode := base64.StdEncoding.EncodeToString
	cluster := object{"server": server, "certificate-authority-data": encode(credentials.CA)}
	if tlsServerName != "" {
		cluster["tls-server-name"] = tlsServerName
	}
	user := object{"client-certificate-data": encode(credentials.Certificate), "client-key-data": encode(credentials.Key)}

	config := object{"apiVersion": "v1", "kind": "Config"}
	maps.Copy(config, before)
	put(config, "cluster", name, cluster, "proxy-url", "disable-compression", "extensions")
	put(config, "user", name, user, "extensions")
	put(config, "context", name, object{"cluster": name, "user": name}, "namespace", "extensions")
	if current, _ := config["current-context"].(string); current == "" {
		config["current-context"] = name
	}
	return file, config, file.private() && reflect.DeepEqual(before, config), nil
}

// put adds or replaces a named entry. The fields in keep are the user's to set, and carry over.
func put(config object, kind, name string, body object, keep ...string) {
	entry := object{"name": name, kind: body}
	entries, _ := config[kind+"s"].([]any)
	entries = slices.Clone(entries)
	for i, item := range entries {
		if old, _ := item.(object); old["name"] == name {
			oldBody, _ := old[kind].(object)
			for _, field := range keep {
				if value, ok := oldBody[field]; ok {
					body[field] = value
				}
			}
			entries[i], config[kind+"s"] = entry, entries
			return
		}
	}
	config[kind+"s"] = append(entries, entry)
}

// parse refuses whatever writing the file back would damage.
func parse(content []byte) (object, error) {
	var config object
	for documents := yamlstream.NewYAMLReader(bufio.NewReader(bytes.NewReader(content))); ; {
		text, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return config, nil
		} else if err != nil {
			return nil, err
		}
		var document object
		if err := yaml.UnmarshalStrict(text, &document); err != nil {
			return nil, err
		}
		if len(document) == 0 {
			continue
		}
		if config != nil {
			return nil, errors.New("it holds several YAML documents")
		}
		if !slices.ContainsFunc([]string{"kind", "clusters", "users", "contexts", "current-context"},
			func(key string) bool { _, ok := document[key]; return ok }) {
			return nil, errors.New("it has no kind, clusters, users or contexts")
		}
		if _, err := clientcmd.Load(text); err != nil {
			return nil, err
		}
		config = document
	}
}

// Lists reports whether the file at path is a kubeconfig with a cluster of that name.
func Lists(path, name string) bool {
	config, err := clientcmd.LoadFromFile(path)
	return err == nil && config.Clusters[name] != nil
}

// Authority returns the CA that the file at path embeds for the cluster of that name, or nothing.
func Authority(path, name string) string {
	config, err := clientcmd.LoadFromFile(path)
	if err != nil || config.Clusters[name] == nil {
		return ""
	}
	return string(config.Clusters[name].CertificateAuthorityData)
}

// Embedding returns the kubeconfigs that embed a CA which passes a test: kubectl's own, and the files in a folder.
func Embedding(folder string, matches func(ca string) bool) (paths []string) {
	beside, _ := os.ReadDir(folder) // this is only a courtesy
	candidates := clientcmd.NewDefaultClientConfigLoadingRules().Precedence
	for _, entry := range beside {
		candidates = append(candidates, filepath.Join(folder, entry.Name()))
	}
	for _, path := range candidates {
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > 1<<20 {
			continue
		}
		config, err := clientcmd.LoadFromFile(path)
		if err == nil && slices.ContainsFunc(slices.Collect(maps.Values(config.Clusters)), func(c *clientapi.Cluster) bool {
			return matches(string(c.CertificateAuthorityData))
		}) {
			paths = append(paths, path)
		}
	}
	return paths
}
