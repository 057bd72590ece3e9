// Package operation is the record of an unfinished operation on the hosts, and says which command may run during which.
package operation

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"installer/internal/cluster"
	"installer/internal/diag"
	"installer/internal/engine"
	"installer/internal/host"
)

// Command is one that an unfinished operation may stand in the way of.
type Command int

// The commands. Backup, restore, recovery and reset are not among them: they are the ways out, and always run.
// So do a renewal with the API down and the removal of a dead node, without which an upgrade may be unable to end.
const (
	Apply Command = iota // install and plan too
	Upgrade
	Reboot // patch-os too
	RenewCertificates
	RemoveNode
	Maintenance
	Rotate
	Defragment
)

// Record is what the hosts say of operations that were begun and not finished.
type Record struct {
	Upgrade  Journal
	Rotation Rotation
	Recovery Recovery
	// Restoring names the hosts that a restore has stopped and not brought back.
	Restoring []string
	// Rebooted names the hosts that an unfinished rolling reboot has restarted.
	Rebooted []string
	// Maintenance names the hosts that are held out of service.
	Maintenance []string
}

// Read returns the record. What the hosts' facts tell is there even with an error.
func Read(ctx context.Context, c *cluster.Cluster) (record Record, err error) {
	for _, h := range c.Hosts {
		if h.Facts.State.Joining == host.Restoring {
			record.Restoring = append(record.Restoring, h.Name)
		}
		if h.Facts.BootToLeave != "" && h.Facts.BootToLeave != h.Facts.BootID {
			record.Rebooted = append(record.Rebooted, h.Name)
		}
	}
	var reads errgroup.Group
	reads.Go(func() (err error) {
		record.Rotation, record.Recovery, err = Journals(ctx, c)
		return err
	})
	reads.Go(func() (err error) {
		record.Maintenance, err = ReadMaintenance(ctx, c)
		return err
	})
	record.Upgrade, err = ReadJournal(ctx, c)
	err = cmp.Or(err, reads.Wait())
	return record, err
}

// Journals returns those of rotation and recovery, as they were when the hosts' facts were read.
func Journals(ctx context.Context, c *cluster.Cluster) (Rotation, Recovery, error) {
	rotation, first := newestInFacts[Rotation](ctx, c, rotationPath, func(f host.Facts) string { return f.Rotation })
	recovery, second := newestInFacts[Recovery](ctx, c, recoveryPath, func(f host.Facts) string { return f.Recovery })
	return rotation, recovery, cmp.Or(first, second)
}

// Admit refuses a command that must wait until an unfinished operation has ended.
func (r Record) Admit(command Command) error {
	for _, unfinished := range []struct {
		blocks  []Command
		refusal error
	}{
		{[]Command{Apply, Upgrade, Maintenance, Rotate}, r.restoreRefusal()},
		{[]Command{Apply, Upgrade, Reboot, RemoveNode, Maintenance, Rotate, Defragment}, r.recoveryRefusal()},
		{[]Command{Apply, Upgrade, RenewCertificates}, r.Rotation.Refusal()},
		{[]Command{Apply, Reboot, RenewCertificates, RemoveNode, Rotate}, r.upgradeRefusal()},
	} {
		if unfinished.refusal != nil && slices.Contains(unfinished.blocks, command) {
			return unfinished.refusal
		}
	}
	return nil
}

// Admit reads the record, and refuses a command that must wait.
func Admit(ctx context.Context, c *cluster.Cluster, command Command) (Record, error) {
	record, err := Read(ctx, c)
	return record, cmp.Or(record.Admit(command), err)
}

// Enter is Admit for a command that passes over the hosts in maintenance, and those that an upgrade has left half-way.
func Enter(ctx context.Context, c *cluster.Cluster, command Command) (Record, error) {
	record, err := Admit(ctx, c, command)
	if err == nil {
		err = ExcuseMaintenance(ctx, c, record.Maintenance)
	}
	for _, h := range c.Workers() {
		if err == nil && h.Facts.MidUpgrade {
			excuse(ctx, c, h.Name, errors.New("is in the middle of its upgrade, which `installer upgrade` continues"))
		}
	}
	return record, err
}

func excuse(ctx context.Context, c *cluster.Cluster, name string, reason error) {
	told := slices.ContainsFunc(c.Absent, func(a cluster.Absent) bool { return a.Name == name && a.Excused })
	if c.Excuse(name, reason); !told && c.Selected.Has(name) {
		engine.Warn(ctx, "%s is left alone: it %v", name, reason)
	}
}

func (r Record) restoreRefusal() error {
	if len(r.Restoring) == 0 {
		return nil
	}
	return diag.Refuse("a restore is unfinished on %s; run `installer restore` again, or give up those nodes with "+
		"`installer remove-node` or all with `installer reset`", strings.Join(r.Restoring, ", "))
}

func (r Record) upgradeRefusal() error {
	if len(r.Upgrade.Hops) == 0 || r.Upgrade.ControlPlanesDone {
		return nil
	}
	target := r.Upgrade.Hops[len(r.Upgrade.Hops)-1]
	return diag.Refuse("an upgrade to %s is unfinished; `installer upgrade --to %s` continues it", target, target)
}

func (r Record) recoveryRefusal() error {
	if r.Recovery.Folder == "" {
		return nil
	}
	return diag.Refuse("a recovery is unfinished; `installer etcd recover` continues it")
}
