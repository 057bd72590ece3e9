package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"installer/internal/backup"
	"installer/internal/backup/backuptest"
	"installer/internal/backup/shelf"
	"installer/internal/catalog"
	"installer/internal/host/hosttest"
	"installer/internal/s3/s3test"
	"installer/internal/sshtest"
)

// newAgeKey writes a private key to a file, and returns the public one.
func newAgeKey(t *testing.T, file string) string {
	key := backuptest.NewAgeKey()
	hosttest.WantEqual(t, os.WriteFile(file, []byte("# a comment\n"+key.String()+"\n"), 0o600), nil)
	return key.Recipient().String()
}

func TestAFileIsReadWithoutAHost(t *testing.T) {
	servers := onLoopback(t, sshtest.Options{})
	contents := backup.Contents{
		Info:                 backup.Info{Cluster: "c", Time: time.Now(), Version: catalog.Version{Minor: 31}},
		ClusterConfiguration: "kind: ClusterConfiguration",
	}
	snapshot := backuptest.Snapshot(t, map[string]string{
		"/registry/namespaces/shop": `{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}}`,
	})
	hosttest.WantEqual(t, backup.Write("b", contents, snapshot, newAgeKey(t, "key")), nil)
	newAgeKey(t, "wrong")
	for _, command := range []string{"restore --yes --from b", "backup verify b", "backup extract b -n shop"} {
		wantExit(t, command, 2, "pass --identity")
		wantExit(t, command+" --identity wrong", 2, "not encrypted to any key")
		wantExit(t, command+" --identity cluster.yaml", 2, "not a file of private keys")
	}
	hosttest.WantEqual(t, os.Remove("cluster.yaml"), nil)
	hosttest.WantText(t, string(succeed(t, "backup verify b --identity key -o json")), `"objects": 1`, `"namespaces": 1`)
	hosttest.WantText(t, string(succeed(t, "backup extract b --namespace shop --identity key")), "kind: Namespace", "!extracted")
	wantExit(t, "backup extract b --namespace other --identity key", 2, "no namespace")
	wantExit(t, "backup extract b", 2, "needs --namespace")
	wantExit(t, "backup verify", 2, "takes one backup")
	wantExit(t, "backup verify gone.tar.gz", 2, "no such file")
	hosttest.WantEqual(t, servers[0].Connections.Load(), 0)
}

func TestEncryptedBackupsOfACluster(t *testing.T) {
	_, inventory := onSimulatedCluster(t)
	objects := map[string]string{}
	write := func(more string) {
		hosttest.WantEqual(t, os.WriteFile("cluster.yaml", []byte(inventory+"\nbackups: "+more), 0o600), nil)
	}
	write(`{encrypt_to: ["{{ 1 / 0 }}"]}`)
	wantExit(t, "backup --output -", 2, "no backup is written in clear")

	to := newAgeKey(t, "key")
	write("{encrypt_to: [" + to + "]}")
	hosttest.WantText(t, string(succeed(t, "backup --output -")[:20]), "age-encryption.org")
	succeed(t, "backup --output list")
	succeed(t, "backup --output list")
	succeed(t, "restore --from list --identity key --dry-run")

	succeed(t, "reset --yes")
	saved := backuptest.Must(filepath.Glob(".installer/snapshots/*.tar.gz*"))
	hosttest.WantEqual(t, len(saved) == 1 && strings.HasSuffix(saved[0], backup.EncryptedSuffix), true)

	// From here on the newest backup is only in the bucket.
	card := backuptest.Must(backup.Describe(saved[0]))
	card.Time = card.Time.Add(time.Hour)
	objects["sim.invalid/"+card.ID+"/newest.json"] = string(backuptest.Must(json.Marshal(card)))
	objects["sim.invalid/"+card.ID+"/newest.tar.gz.age"] = string(backuptest.Must(os.ReadFile(saved[0])))
	hosttest.WantEqual(t, os.RemoveAll(".installer"), nil)
	write(fmt.Sprintf("{schedule: false, encrypt_to: [%s], s3: {endpoint: %q, bucket: bucket, access_key: the-id, secret_key: the-secret}}",
		to, s3test.Serve(t, objects).Endpoint))

	var listed shelf.Shelf
	hosttest.WantEqual(t, json.Unmarshal(succeed(t, "backup list -o json"), &listed), nil)
	hosttest.WantEqual(t, listed.Kind+" "+listed.Backups[0].Name+" "+listed.Backups[0].Copies[0].Place, "backups newest s3")
	wantExit(t, "restore --yes --from latest", 2, "pass --identity")
	succeed(t, "restore --yes --from latest --identity key")
	succeed(t, "history")
}

func TestBackupsAreListedWithoutAnyLogin(t *testing.T) {
	onLoopback(t, sshtest.Options{}) // their keys are unknown, as after a rebuild
	var listed shelf.Shelf
	hosttest.WantEqual(t, json.Unmarshal(succeed(t, "backup list -o json"), &listed), nil)
	hosttest.WantEqual(t, len(listed.Unread) == 3 && len(listed.Backups) == 0, true)
	wantExit(t, "backup verify latest", 2, "cannot be read")
}
