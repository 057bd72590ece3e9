package sim

import (
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"installer/internal/backup"
	"installer/internal/layout"
	"installer/internal/pki"
)

const (
	backupSettings = "/etc/installer-backup/settings"
	backupOutcome  = layout.State + "/last-backup"
)

// timerCommands are those of the scheduled backups. The timer never fires, and an archive has no content.
func timerCommands() map[string]command {
	return map[string]command{
		"judge schedule": reads(func(c *call) error {
			return c.printIf(!strings.ContainsAny(c.args[0], ":") && c.args[0] != "daily", "Failed to parse calendar specification\nrefused")
		}),
		"backup state": reads(backupState),

		"take backup": changes(takeBackup),
		"start timer": changes(func(c *call) error {
			c.enable(c.args[0] + ".timer")
			c.start(c.args[0] + ".timer")
			return nil
		}),
		"stop units": changes(func(c *call) error {
			for _, name := range c.args {
				delete(c.units, name)
			}
			return nil
		}),
		"remove timer": changes(func(c *call) error {
			c.disable(c.args[0] + ".timer")
			return c.remove(c.args[1:]...)
		}),
	}
}

// valueIn returns what follows a line's start in one of the host's files.
func (h *host) valueIn(file, start string) string {
	_, rest, _ := strings.Cut("\n"+h.read(file), "\n"+start)
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

func takeBackup(c *call) error {
	switch {
	case !c.has(c.args[0]) || !c.has(backupSettings):
		return exit(2, "sh: cannot open %s", c.args[0])
	case c.has(layout.State + "/joining"):
		return exit(1, "this node is in the middle of a join or a restore")
	case !c.etcdHealthy():
		return exit(1, "etcd on this node is down or has no quorum, so its data may be stale")
	}
	retired := pki.ParseRetired(c.read(layout.Retired))
	card := backup.Card{
		Format: 1, Cluster: c.valueIn(backupSettings, "cluster "), ID: retired.ClusterID(pki.CADigest(c.read(layout.CA))),
		Time: time.Now().UTC().Truncate(time.Second), Node: c.name, Retired: retired,
		Occasion: strings.TrimPrefix(c.args[1], "--proof"),
	}
	card.Name = strings.TrimSuffix(strings.Join([]string{card.Cluster, card.Time.Format("20060102T150405Z"), c.name, card.Occasion}, "-"), "-")
	text, err := json.Marshal(card)
	stem := path.Join(layout.Backups, card.ID, card.Name)
	c.write(stem+backup.ArchiveSuffix, "")
	c.write(stem+backup.CardSuffix, string(text))
	c.write(backupOutcome, fmt.Sprintf("time %d\nresult ok\n", card.Time.Unix()))
	delete(c.files, layout.State+"/backup-due")
	_ = c.print("%s\n", card.Name)
	return err
}

func backupState(c *call) error {
	_ = c.printIf(c.units[c.args[0]+".timer"] != nil, "timer active")
	_ = c.printIf(c.has(c.args[1]), "calendar "+c.valueIn(c.args[1], "OnCalendar="))
	for _, name := range c.under(c.args[3]) {
		_ = c.printIf(strings.HasSuffix(name, backup.CardSuffix), "card "+c.read(name))
	}
	return c.print("now %d\n%s", time.Now().Unix(), c.read(c.args[2]))
}

// BackupsOn returns the names of the backups that a host keeps.
func (w *World) BackupsOn(name string) (names []string) {
	defer w.lock()()
	for _, file := range w.named[name].under(layout.Backups) {
		if stem, isCard := strings.CutSuffix(path.Base(file), backup.CardSuffix); isCard {
			names = append(names, stem)
		}
	}
	slices.Sort(names)
	return names
}
