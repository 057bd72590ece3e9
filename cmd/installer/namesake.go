package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/urfave/cli/v2"

	"installer/internal/cluster"
	"installer/internal/diag"
	"installer/internal/host"
	"installer/internal/kubeconfig"
	"installer/internal/pki"
)

// refuseNamesake stops a destructive command if the hosts agree on a CA that is not in the kubeconfig beside the
// inventory. Restore goes by its backup's CA instead.
func (s *session) refuseNamesake() error {
	guarded := []string{"plan", "apply", "upgrade", "reboot", "patch-os", "maintenance start", "remove-node", "reset"}
	command := commandName(s.cli)
	group, _, _ := strings.Cut(command, " ")
	if !slices.Contains(guarded, command) && group != "rotate" && group != "etcd" {
		return nil
	}
	known, name := memoryOf(s.cli), s.cluster.Inventory.Name
	ca := kubeconfig.Authority(known.kubeconfig, name)
	holders := cluster.Filter(s.cluster.Hosts, func(h *host.Host) bool { return h.Facts.State.CA != "" })
	ours := func(h *host.Host) bool { // a colleague may have rotated the CA
		return h.Facts.State.CA == pki.CADigest(ca) || h.Facts.Retired.Has(pki.CAKey, pki.CADigest(ca)) ||
			slices.Contains(pki.CADigests(ca), h.Facts.State.CA)
	}
	if ca == "" || len(holders) == 0 || slices.ContainsFunc(holders, ours) || known.outdated() {
		return nil
	}
	forget := "kubectl --kubeconfig " + shellescape.Quote(known.kubeconfig) + " config delete-cluster " + name
	return diag.Refuse("the cluster on %s is not the %s in %s: their CAs differ. Check the addresses. If it was "+
		"installed anew and is the one that you mean, move that file away or run `%s`, then run this command again",
		strings.Join(cluster.Names(holders), ", "), name, known.kubeconfig, forget)
}

// memory is what the inventory's folder knows of its cluster: the kubeconfig, and a mark that a reset has outdated it.
type memory struct{ kubeconfig, mark string }

func memoryOf(c *cli.Context) memory {
	folder := filepath.Dir(inventoryPath(c))
	return memory{filepath.Join(folder, "kubeconfig"), filepath.Join(folder, cluster.LocalDir, "outdated-kubeconfig")}
}

// outdate keeps the kubeconfig of a cluster that we have reset from speaking against the next, which may be half
// installed. The mark holds until the file changes.
func (m memory) outdate() {
	_ = os.WriteFile(m.mark, []byte(m.digest()), 0o600) // without it, the refusal still names the way out
}

func (m memory) outdated() bool {
	mark, _ := os.ReadFile(m.mark)
	return string(mark) == m.digest()
}

func (m memory) digest() string {
	content, _ := os.ReadFile(m.kubeconfig)
	return fmt.Sprintf("%x\n", sha256.Sum256(content))
}
