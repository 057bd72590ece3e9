// Command refresh-fields rewrites the catalog's fields of the kubelet and kube-proxy from Kubernetes' Go types.
// From the repository's root:
//
//	go run ./scripts/refresh-fields RELEASE...
//
// It takes one release of each known minor, oldest first, such as 1.29.3. The go command fetches their modules,
// whose source is only parsed.
package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"

	"installer/internal/catalog"
)

const tablePath = "internal/catalog/fields.yaml"

func main() {
	if err := refresh(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "refresh-fields:", err)
		os.Exit(1)
	}
}

func refresh(args []string) error {
	var releases []catalog.Version
	for _, arg := range args {
		release, _, err := catalog.ParseVersion(arg)
		if err != nil {
			return err
		}
		releases = append(releases, release)
	}
	isOf := func(release catalog.Version, minor catalog.Minor) bool { return release.Minor == minor }
	if !slices.EqualFunc(releases, catalog.Minors(), isOf) {
		return fmt.Errorf("give one release of each of %v, in that order", catalog.Minors())
	}
	text := "# Written by: go run ./scripts/refresh-fields " + strings.Join(args, " ") + "\n"
	for _, root := range []struct{ program, pkg, name string }{
		{"kubelet", "k8s.io/kubelet/config/v1beta1", "KubeletConfiguration"},
		{"kube-proxy", "k8s.io/kube-proxy/config/v1alpha1", "KubeProxyConfiguration"},
	} {
		byMinor := map[catalog.Minor]table{}
		for _, release := range releases {
			version := strings.Replace(release.String(), "v1.", "v0.", 1)
			fields, err := readFields(func(pkg string) (string, error) { return download(pkg, version) }, root.pkg, root.name)
			if err != nil {
				return fmt.Errorf("%s at %s: %w", root.pkg, version, err)
			}
			byMinor[release.Minor] = fields
		}
		fields, err := join(byMinor)
		if err != nil {
			return fmt.Errorf("%s: %w", root.program, err)
		}
		text += root.program + ":\n" + fields.text()
	}
	return os.WriteFile(tablePath, []byte(text), 0o644)
}

// download returns the folder of a package of k8s.io, whose modules all have names of two parts.
func download(pkg, version string) (string, error) {
	name, folder, _ := strings.Cut(strings.TrimPrefix(pkg, "k8s.io/"), "/")
	cmd := exec.Command("go", "mod", "download", "-json", "k8s.io/"+name+"@"+version)
	cmd.Dir, cmd.Stderr = os.TempDir(), os.Stderr // outside our module, so that go.sum stays as it is
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	var module struct{ Dir string }
	err = json.Unmarshal(output, &module)
	return module.Dir + "/" + folder, err
}

// table holds fields by their paths.
type table map[string]catalog.Field

// join makes one table of consecutive minors' tables. It fails on a change that one row could not express.
func join(byMinor map[catalog.Minor]table) (table, error) {
	joined, minors := table{}, slices.Sorted(maps.Keys(byMinor))
	for _, minor := range minors {
		for path, field := range byMinor[minor] {
			field.First, field.Last = minor, minor
			if earlier, known := joined[path]; known {
				if earlier.Type != field.Type || earlier.Last != minor-1 {
					return nil, fmt.Errorf("%s returns, or changes its type, in %s", path, minor)
				}
				field.First, field.Pointer = earlier.First, field.Pointer || earlier.Pointer
				field.Values = append(field.Values, earlier.Values...)
			}
			field.Values = slices.Compact(slices.Sorted(slices.Values(field.Values)))
			joined[path] = field
		}
	}
	for path, field := range joined {
		if field.First == minors[0] {
			field.First = 0
		}
		if field.Last == minors[len(minors)-1] {
			field.Last = 0
		}
		joined[path] = field
	}
	return joined, nil
}

func (t table) text() string {
	var text strings.Builder
	flow := strings.NewReplacer(`"`, "", ":", ": ", ",", ", ")
	for _, path := range slices.Sorted(maps.Keys(t)) {
		row, _ := json.Marshal(t[path]) // it holds only words and numbers
		fmt.Fprintf(&text, "  %s: %s\n", path, flow.Replace(string(row)))
	}
	return text.String()
}
