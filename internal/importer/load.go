package importer

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"

	"installer/enrichment"
	"installer/internal/diag"
	"installer/internal/doc"
	"installer/internal/secret"
)

// standIn is the value of a variable that the user has yet to set.
const standIn = "imported"

var unsetEnv = regexp.MustCompile(`the environment variable (\w+) is not set`)

// load reads the draft as a command would, and returns the variables that had to be made up for that.
func (d *draft) load() (_ *enrichment.Loaded, unset []string, _ error) {
	text, err := d.text()
	if err != nil {
		return nil, nil, err
	}
	env := map[string]string{}
	for _, variable := range os.Environ() {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = value
	}
	for {
		loaded, err := enrichment.Parse("cluster.yaml", []byte(text), enrichment.Options{Env: env})
		before := len(unset)
		for _, problem := range problemsOf(err) {
			if name := unsetEnv.FindStringSubmatch(problem.Message); name != nil && env[name[1]] == "" {
				env[name[1]], unset = standIn, append(unset, name[1])
			}
		}
		if len(unset) == before {
			return loaded, unset, err
		}
	}
}

// problemsOf returns the errors in a refusal to load.
func problemsOf(err error) diag.List {
	problems, _ := errors.AsType[diag.List](err)
	return slices.DeleteFunc(slices.Clone(problems), func(problem diag.Diagnostic) bool { return problem.Warning })
}

// loadWhatFits takes out the settings that the file cannot hold, until it loads. That is safe on a cluster that we did
// not make, where a setting that the file does not mention stays as it runs.
func (d *draft) loadWhatFits() (*enrichment.Loaded, error) {
	for {
		loaded, _, err := d.load()
		if err == nil {
			return loaded, nil
		}
		settings, removed := map[string]*doc.Node{}, map[*doc.Node]bool{}
		d.root.Walk(func(n *doc.Node) { settings[n.Path()] = settingOf(n) })
		for _, problem := range problemsOf(err) {
			if n := settings[problem.Path]; n != nil && !removed[n] {
				d.leftAlone.add("%s, which the file cannot hold: %s", n.Path(), problem.Message)
				removed[n] = true
				remove(n)
			}
		}
		if len(removed) == 0 {
			return nil, fmt.Errorf("the installer cannot manage this cluster as it is:\n%s", strings.Join(
				describeProblems(problemsOf(err), err), "\n"))
		}
	}
}

// optional matches the paths of what a file can do without. A list goes as a whole, since a part would replace it.
var optional = regexp.MustCompile(`^(services\.kubeadm_patches\.\w+\[\d+\]\.patch\.[^\[]+|(services|pools)\.[^\[]+|` +
	`nodes\[\d+\]\.(labels|taints|secondary_address)[^\[]*|vrrp_ips\[\d+\]\.(router_id|interface)|cloud_provider)`)

var essential = regexp.MustCompile(
	`^services\.kubeadm\.(kubernetesVersion|controlPlaneEndpoint|certificatesDir|networking|etcd\.external|etcd$)|` +
		`^services\.kubeadm$`)

// settingOf returns what has to leave the file if a value does, or nil if the file needs it.
func settingOf(n *doc.Node) *doc.Node {
	path := n.Path()
	if !optional.MatchString(path) || essential.MatchString(path) {
		return nil
	}
	setting := n
	for above := n; above.Parent != nil; above = above.Parent {
		if above.Is(doc.List) && above.Parent.Parent != nil && above.Parent.Key != "kubeadm_patches" {
			setting = above
		}
	}
	return setting
}

func warningsOf(loaded *enrichment.Loaded) []string { return describeProblems(loaded.Warnings, nil) }

// describeProblems leaves out the positions, which move as notes are added. An error with no problems stands alone.
func describeProblems(problems []diag.Diagnostic, err error) (lines []string) {
	if len(problems) == 0 && err != nil {
		return []string{secret.MaskSuspects(err.Error())}
	}
	for _, problem := range problems {
		lines = append(lines, secret.MaskSuspects(problem.Path+" ("+problem.Message+")"))
	}
	return lines
}
