//go:build e2e

package e2e

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"installer/enrichment"
	"installer/internal/catalog"
	"installer/internal/kubeadmconfig"
	"installer/internal/overlay"
)

// TestPastedDefaults pastes what each kubeadm in the lab's cache prints into an inventory, as it is and with slips.
// It needs no hosts. SEED chooses the slips, and SLIPS how many of each kind a version gets.
func TestPastedDefaults(t *testing.T) {
	skipIfShort(t)
	seed, _ := strconv.Atoi(os.Getenv("SEED"))
	count, _ := strconv.Atoi(os.Getenv("SLIPS"))
	releases := filepath.Join(cmp.Or(os.Getenv("LAB_CACHE"), "/var/cache/installer-lab"), "files/release")
	outcomes := map[string]int{}
	for _, minor := range catalog.Minors() {
		t.Run(minor.String(), func(t *testing.T) {
			programs, _ := filepath.Glob(filepath.Join(releases, "v"+minor.String()+".*", "bin/linux", runtime.GOARCH, "kubeadm"))
			if len(programs) == 0 {
				t.Fatalf("run tests/lab/lab build with a release of %s", minor)
			}
			d := printDefaults(t, programs[0])
			d.checkLoads(t)
			random := rand.New(rand.NewPCG(uint64(seed), uint64(minor)))
			for _, kind := range slices.Sorted(maps.Keys(slipKinds)) {
				for range cmp.Or(count, 10) {
					slipped, what := d.withSlip(random, slipKinds[kind])
					outcome := slipped.judge(t, what)
					outcomes[outcome]++
					outcomes[outcome+": "+kind]++
				}
			}
		})
	}
	for _, outcome := range slices.Sorted(maps.Keys(outcomes)) {
		t.Logf("%4d %s", outcomes[outcome], outcome)
	}
}

// pastedSections says where each kind of file goes in services.
var pastedSections = map[string]string{
	"ClusterConfiguration": "kubeadm", "KubeletConfiguration": "kubeadm_kubelet", "KubeProxyConfiguration": "kubeadm_kube-proxy",
}

// printed is a kubeadm's defaults: its InitConfiguration, and the other files by their section.
type printed struct {
	program, init string
	files         map[string]string
}

func printDefaults(t *testing.T, program string) printed {
	output, err := offline(t, program, "config", "print", "init-defaults",
		"--component-configs", "KubeletConfiguration,KubeProxyConfiguration").Output()
	if err != nil {
		t.Fatal(err)
	}
	d := printed{program: program, files: map[string]string{}}
	for text := range strings.SplitSeq(string(output), "---\n") {
		file, _ := overlay.Parse(text)
		if section := pastedSections[overlay.Get[string](file, "kind")]; section != "" {
			d.files[section] = text
		} else {
			d.init = text
		}
	}
	if len(d.files) != len(pastedSections) {
		t.Fatalf("a file is missing from\n%s", output)
	}
	return d
}

// load returns what validate says of the pasted files, and what kubeadm would then be given.
func (d printed) load() (objections []string, rendered string) {
	text := "cluster_name: k8s.example.com\nnodes: [{name: cp, internal_address: 192.0.2.11, roles: [control-plane, worker]}]\nservices:\n"
	for section, file := range d.files {
		text += "  " + section + ":\n" + regexp.MustCompile(`(?m)^(.)`).ReplaceAllString(file, "    $1")
	}
	loaded, err := enrichment.Parse("cluster.yaml", []byte(text), enrichment.Options{})
	if err != nil {
		return []string{err.Error()}, ""
	}
	for _, warning := range loaded.Warnings {
		// A dump has this warning on a machine with systemd-resolved, whatever slip it holds.
		if warning.Path != "services.kubeadm_kubelet.resolvConf" || !strings.Contains(warning.Message, "systemd-resolved") {
			objections = append(objections, warning.Path+": "+warning.Message)
		}
	}
	inv := loaded.Cluster
	return objections, kubeadmconfig.Init(inv, kubeadmconfig.FromInventory(inv), inv.Nodes[0])
}

func (d printed) complaint(t *testing.T) string {
	return kubeadmComplaint(t, d.program, strings.Join(append(slices.Sorted(maps.Values(d.files)), d.init), "---\n"))
}

func (d printed) checkLoads(t *testing.T) {
	objections, rendered := d.load()
	if len(objections) > 0 {
		t.Fatalf("the defaults do not load cleanly: %s", objections)
	}
	if complaint := d.complaint(t) + kubeadmComplaint(t, d.program, rendered); complaint != "" {
		t.Fatalf("kubeadm objects with no slip: %s", complaint)
	}
}

// judge allows validate to be silent only if it has repaired the slip, as it does a quoted number.
func (d printed) judge(t *testing.T, what string) string {
	objections, rendered := d.load()
	switch complaint := d.complaint(t); {
	case complaint == "" && len(objections) == 0:
		return "neither objects"
	case complaint == "":
		return "only validate objects"
	case len(objections) > 0:
		return "both object"
	case kubeadmComplaint(t, d.program, rendered) == "":
		t.Log("repaired:", what)
		return "repaired"
	default:
		t.Errorf("validate is silent on %s, and kubeadm says: %s", what, complaint)
		return "missed"
	}
}

// slipSite is a key in one of the files. outer holds the map that holds it, and is nil at the top.
type slipSite struct {
	outer, holder overlay.Document
	key           string
}

// slip changes a key, and reports whether it suits it.
type slip func(random *rand.Rand, at slipSite) bool

func (at slipSite) move(to overlay.Document, key string) bool {
	if _, taken := to[key]; taken || to == nil {
		return false
	}
	to[key] = at.holder[at.key]
	delete(at.holder, at.key)
	return true
}

func (at slipSite) set(random *rand.Rand, values ...any) bool {
	value := values[random.IntN(len(values))]
	changes := overlay.Text(value) != overlay.Text(at.holder[at.key])
	at.holder[at.key] = value
	return changes
}

var slipKinds = map[string]slip{
	"misspelt key": func(random *rand.Rand, at slipSite) bool {
		i := random.IntN(len(at.key))
		return at.move(at.holder, at.key[:i]+at.key[i+1:])
	},
	"wrong case": func(random *rand.Rand, at slipSite) bool {
		forms := []string{strings.ToLower(at.key), strings.ToUpper(at.key[:1]) + at.key[1:]}
		return at.move(at.holder, forms[random.IntN(len(forms))])
	},
	"wrong type": func(random *rand.Rand, at slipSite) bool {
		value := at.holder[at.key]
		return at.set(random, "text", 7, 1.5, true, []any{value}, overlay.Document{"value": value}, fmt.Sprint(value))
	},
	"missing unit": func(random *rand.Rand, at slipSite) bool {
		text, _ := at.holder[at.key].(string)
		return strings.HasSuffix(text, "0s") && at.set(random, 30, "30", "2d", "5 m", "10sec")
	},
	"bad value": func(random *rand.Rand, at slipSite) bool {
		switch value := at.holder[at.key].(type) {
		case string:
			return at.set(random, value+"x", strings.ToUpper(value), "-"+value, "a b", value[len(value)/2:])
		case float64, nil:
			return at.set(random, -1, 1<<40)
		}
		return false
	},
	"wrong nesting": func(random *rand.Rand, at slipSite) bool {
		keys := slices.Sorted(maps.Keys(at.holder))
		if neighbour := keys[random.IntN(len(keys))]; neighbour != at.key && at.outer == nil {
			return at.move(overlay.Get[overlay.Document](at.holder, neighbour), at.key)
		}
		return at.move(at.outer, at.key)
	},
}

func slipSites(outer, holder overlay.Document) (sites []slipSite) {
	for _, key := range slices.Sorted(maps.Keys(holder)) {
		inner, _ := holder[key].(overlay.Document)
		sites = append(append(sites, slipSite{outer, holder, key}), slipSites(holder, inner)...)
	}
	return sites
}

func (d printed) withSlip(random *rand.Rand, apply slip) (printed, string) {
	for {
		section := slices.Sorted(maps.Keys(d.files))[random.IntN(len(d.files))]
		file, _ := overlay.Parse(d.files[section])
		sites := slipSites(nil, file)
		if at := sites[random.IntN(len(sites))]; apply(random, at) {
			d.files = maps.Clone(d.files)
			d.files[section] = overlay.Text(file)
			return d, fmt.Sprintf("%s's %s, now %#v", section, at.key, at.holder[at.key])
		}
	}
}
