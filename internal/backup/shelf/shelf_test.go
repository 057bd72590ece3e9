package shelf

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"filippo.io/age"

	"installer/internal/backup"
	"installer/internal/backup/backuptest"
	"installer/internal/catalog"
	"installer/internal/cluster"
	"installer/internal/diag"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/s3/s3test"
)

// places are a control plane that is no member, a bucket and a folder.
type places struct {
	*cluster.Cluster
	machine *hosttest.Machine
	bucket  map[string]string
	key     *age.X25519Identity
}

func newPlaces(t *testing.T) *places {
	p := &places{machine: hosttest.New(t), bucket: map[string]string{}, key: backuptest.NewAgeKey()}
	p.machine.Node = inventory.Node{Name: "cp1", Roles: []inventory.Role{inventory.ControlPlane}}
	inv := &inventory.Cluster{Name: "c", Backups: inventory.Backups{S3: s3test.Serve(t, p.bucket)}}
	inv.Backups.S3.Prefix = "pre"
	p.Cluster = &cluster.Cluster{Source: cluster.Source{Inventory: inv, Path: t.TempDir() + "/cluster.yaml"}}
	p.Hosts = append(p.Hosts, p.machine.Host())
	return p
}

// store returns the path of the backup in the last place, without a suffix.
func (p *places) store(name, ca string, hour int, where ...string) (path string) {
	contents := backup.Contents{
		Info:                 backup.Info{Cluster: "c", Time: time.Date(2027, 1, 2, hour, 0, 0, 0, time.UTC), Version: catalog.Version{Minor: 31}},
		ClusterConfiguration: name, Files: []backup.File{{Path: layout.CA, Content: ca}},
	}
	id := contents.Identity().ID()
	card := string(backuptest.Must(json.Marshal(backup.Card{Format: 1, Name: name, Cluster: "c", ID: id, Time: contents.Time})))
	snapshot := func(w io.Writer) error { return json.NewEncoder(w).Encode(name) }
	for _, place := range where {
		var archive strings.Builder
		switch to := p.key.Recipient().String(); place {
		case "local":
			path = p.LocalPath("snapshots", name)
			backuptest.Must(0, backup.Write(path+backup.EncryptedSuffix, contents, snapshot, to))
		case "s3":
			path = "pre/c/" + id + "/" + name
			backuptest.Must(0, backup.Stream(&archive, contents, snapshot, to))
			p.bucket[path+backup.EncryptedSuffix], p.bucket[path+backup.CardSuffix] = archive.String(), card
		default:
			path = layout.Backups + "/" + id + "/" + name
			backuptest.Must(0, backup.Stream(&archive, contents, snapshot))
			p.machine.Write(path+backup.ArchiveSuffix, archive.String())
			p.machine.Write(path+backup.CardSuffix, card)
		}
	}
	return path
}

func (p *places) want(t *testing.T, typed, name string, keys ...age.Identity) {
	t.Helper()
	archive, err := Find(t.Context(), p.Cluster).Fetch(t.Context(), typed, keys)
	if err != nil {
		t.Fatal(err)
	}
	defer archive.Close()
	hosttest.WantEqual(t, archive.ClusterConfiguration, name)
}

func (p *places) wantRefused(t *testing.T, typed string, keys backup.Keys, texts ...string) {
	t.Helper()
	_, err := Find(t.Context(), p.Cluster).Fetch(t.Context(), typed, keys)
	hosttest.WantError(t, err, texts...)
	hosttest.WantEqual(t, diag.IsRefusal(err), true)
}

func TestEveryPlaceIsListed(t *testing.T) {
	p := newPlaces(t)
	p.store("one", "ca", 1, "s3")
	p.store("three", "ca", 3, "s3", "cp1")
	p.store("two", "ca", 2, "local")
	p.machine.Remove(p.store("unfinished", "ca", 4, "cp1") + backup.CardSuffix)
	var text strings.Builder
	hosttest.WantEqual(t, Find(t.Context(), p.Cluster).WriteText(&text), nil)
	rows := strings.Split(text.String(), "\n")
	hosttest.WantEqual(t, len(rows), 5)
	hosttest.WantText(t, rows[1], "three", "2027-01-02T03:00:00Z", hosttest.SHA256("ca")[:16], "cp1, s3")
	hosttest.WantText(t, rows[2], "two", "v1.31.0", "local")

	p.want(t, Latest, "three")
	p.want(t, "two", "two", p.key)
	p.want(t, "one", "one", p.key)
	p.wantRefused(t, "one", nil, "pass --identity")
	p.wantRefused(t, "one", backup.Keys{backuptest.NewAgeKey()}, "not encrypted to any key")
	p.wantRefused(t, "four", nil, "neither a file nor a name")
}

func TestLatestNeverGuesses(t *testing.T) {
	p := newPlaces(t)
	keys := backup.Keys{p.key}
	p.wantRefused(t, Latest, keys, "no backup of c")
	p.store("older", "ca", 1, "cp1")
	onHost := p.store("newer", "ca", 2, "s3", "cp1")

	p.machine.Write(onHost+backup.ArchiveSuffix, "damaged")
	p.want(t, Latest, "newer", p.key)
	p.wantRefused(t, Latest, nil, "cp1:", "cut short", "s3://bucket/pre/c/", "pass --identity")

	p.Inventory.Backups.S3.AccessKey = "another"
	p.Absent = []cluster.Absent{{Node: inventory.Node{Name: "cp2", Roles: p.machine.Node.Roles}, Err: errors.New("no route")}}
	p.machine.Write(onHost+"2"+backup.CardSuffix, `{"format": 2}`)
	p.wantRefused(t, Latest, keys, "InvalidAccessKeyId", "cp2 cannot be read: no route", "a newer installer", "found: newer")
	p.want(t, "older", "older")

	p.store("empty", "another ca", 3, "cp1")
	p.wantRefused(t, Latest, keys, "2 clusters", "\n  empty", "\n  newer", "!older")
}

func TestAFileNamedLatestIsNotPassedOver(t *testing.T) {
	p := newPlaces(t)
	p.store("one", "ca", 1, "cp1")
	t.Chdir(t.TempDir())
	hosttest.WantEqual(t, os.WriteFile(Latest, nil, 0o600), nil)
	p.wantRefused(t, Latest, nil, "write ./latest", "a name")
	p.want(t, "one", "one")
	hosttest.WantEqual(t, IsFile("./latest"), true)
}

func TestLatestIsNotOfAnEtcdThatWasLeftBehind(t *testing.T) {
	// Each letter is a backup's etcd, from the oldest on, and a dash is a card without one.
	for ids, later := range map[string]string{
		"--": "", "AAB": "", "A-A": "", "-A": "", "AB-": "", "ABAB": "", "ABAC": "", "ABA": "b1", "ABB-AA": "b2", "ABCB": "b2",
	} {
		var place finds
		for i, id := range strings.Split(ids, "") {
			card := backup.Card{Cluster: "c", ID: "id", Time: time.Unix(int64(i), 0), EtcdID: strings.Trim(id, "-")}
			place.add(fmt.Sprint("b", i), card, Copy{})
		}
		s, newest := merge("c", []finds{place}), fmt.Sprint("b", len(ids)-1)
		chosen, err := s.choose(Latest)
		if later != "" {
			hosttest.WantError(t, err, "may be stale", ": "+newest+" (", ": "+later+" (")
			hosttest.WantEqual(t, diag.IsRefusal(err), true)
			chosen, err = s.choose(newest)
		}
		hosttest.WantEqual(t, err, nil)
		hosttest.WantEqual(t, chosen.Name, newest)
	}
}
