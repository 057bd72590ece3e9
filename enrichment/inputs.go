package enrichment

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"installer/internal/doc"
	"installer/internal/helm"
	"installer/internal/secret"
)

// Inputs returns what the user has given, by key, for comparing one inventory with another. Comments, layout and the
// machine do not show in it: a local file stands for its content, and a login is as it was written, not as rendered.
func (l *Loaded) Inputs() map[string]secret.Value {
	in := inputs{values: map[string]secret.Value{}, local: map[*doc.Node]bool{}, login: map[*doc.Node]bool{}}
	for _, n := range LocalFiles(l.root) {
		in.local[n] = true
	}
	const login = "username|password|sudo_password|keyfile|known_hosts"
	for _, n := range l.root.Select("node_defaults."+login, "nodes|gateway_nodes[]."+login) {
		in.login[n] = true
	}
	in.add("", l.root, false)
	return in.values
}

type inputs struct {
	values       map[string]secret.Value
	local, login map[*doc.Node]bool
}

// add records the user's values at and below n. With listed, n counts even as a default, which a merge marker has put
// into a list of the user's.
func (in inputs) add(path string, n *doc.Node, listed bool) {
	shared := n.Typed() && strings.HasPrefix(n.Path(), "node_defaults.") && strings.HasPrefix(path, "nodes[")
	if shared || in.login[n] && (n.Key == "keyfile" || n.Key == "known_hosts") {
		return
	}
	before := len(in.values)
	for i, item := range n.Items {
		in.add(fmt.Sprintf("%s[%d]", path, i), item, n.Typed())
	}
	for key, field := range n.Fields() {
		in.add(doc.JoinPath(path, key), field, false)
	}
	switch {
	case len(in.values) > before, !n.Typed() && !listed:
	case in.local[n]:
		in.values[path] = secret.Value(localContent(n.Text))
	case in.login[n] && n.Template != "":
		in.values[path] = secret.Value(n.Template)
	default:
		in.values[path] = secret.Value(string(n.Kind) + " " + n.Text)
	}
}

// localContent is a digest of a file, a chart's folder, or the files that match a glob.
// What cannot be read adds nothing: the step that needs it reports that.
func localContent(pattern string) string {
	digest := sha256.New()
	paths := []string{pattern}
	if _, err := os.Stat(pattern); err != nil {
		paths, _ = filepath.Glob(strings.ReplaceAll(pattern, "${arch}", "a??64"))
	}
	for _, path := range paths {
		switch info, err := os.Stat(path); {
		case err != nil:
		case info.IsDir():
			chart, _ := helm.FromFolder(path)
			_ = json.NewEncoder(digest).Encode(chart)
		case info.Mode().IsRegular():
			fmt.Fprintln(digest, filepath.Base(path), info.Size())
			if file, err := os.Open(path); err == nil {
				_, _ = io.Copy(digest, file)
				_ = file.Close()
			}
		}
	}
	return fmt.Sprintf("%x", digest.Sum(nil))
}
