//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"filippo.io/age"
)

const (
	backupsFolder = "/var/lib/installer-backups"
	bucketURL     = "http://192.0.2.1:8333/backups"
)

// TestScheduledBackups lets the timer work alone, loses every host, and comes back from the bucket.
func TestScheduledBackups(t *testing.T) {
	skipIfShort(t)
	s := newScenario(t, "1.31.4", "lb", "cp1", "cp2", "cp3", "w1")
	server := &bucket{outer: s}
	server.serve("right")
	s.step("install", func(s *scenario) {
		for _, name := range []string{"key.txt", "wrong.txt"} {
			identity, err := age.GenerateX25519Identity()
			s.must(err)
			s.write(name, identity.String()+"\n")
			s.write(name+".pub", identity.Recipient().String())
		}
		s.set("services.encryption_at_rest", "true")
		s.set("backups", fmt.Sprintf(`{schedule: "*:*:0/20", keep: 2, encrypt_to: [%s], s3: {endpoint: "http://192.0.2.1:8333", `+
			`bucket: backups, prefix: lab, access_key: installer-test, secret_key: right-0123456789}}`, s.read("key.txt.pub")))
		s.install()
		if len(server.keys(s)) == 0 {
			s.Error("install has not ended with a backup")
		}
		s.makeKeepsakes()
		s.kubectl("create", "namespace", "shop")
		s.kubectl("create", "-n", "shop", "secret", "generic", "till", "--from-literal=code=open sesame")
		s.kubectl("create", "-n", "shop", "service", "clusterip", "web", "--tcp=80")
		s.kubectl("create", "-n", "shop", "deployment", "web", "--image=192.0.2.1:5000/busybox", "--", "sleep", "86400")
	})
	s.step("timer", func(s *scenario) {
		first := s.storedBackups("cp1")
		s.eventually(3*time.Minute, "two newer backups, and no other", func() error {
			now := s.storedBackups("cp1")
			if len(now) != 2 || slices.Contains(first, now[0]) {
				return fmt.Errorf("cp1 has %v", now)
			}
			return nil
		})
		// A run in progress keeps files of any mode in a closed folder.
		open := s.on("cp1", "find "+backupsFolder+" -ignore_readdir_race -perm /077 -print -o -name '.unfinished-*' -prune")
		s.wantSame("what others can read", open, "")
		s.wantSame("the files that hold a login", s.on("cp1", "tar -xzOf $(ls "+backupsFolder+"/*/*.tar.gz | tail -n 1) cluster.yaml | "+
			"grep -c right-0123456789 || true"), "0\n")
		s.wantNoText("the journal", s.on("cp1", "journalctl --no-pager"), "right-0123456789")
		server.wantOnlyCiphertext(s)
		s.wantText("status", s.installer("status").output(), "ackup")
		s.installer("check")
		s.installer("plan", "--exit-code")
	})
	s.step("deleted_namespace", func(s *scenario) {
		s.wantText("the count", s.installer("backup", "verify", "latest").output(), "secrets", "deployments")
		objects := s.installer("backup", "extract", "latest", "--namespace", "shop").stdout.String()
		s.kubectl("delete", "namespace", "shop")
		_, err := s.tryKubectl(objects, "apply", "-f", "-")
		s.must(err)
		s.wantShop()
	})
	s.step("full_disk", func(s *scenario) {
		const idle = "systemctl stop installer-backup.timer; while systemctl is-active installer-backup.service | grep -q ^activ; do sleep 1; done; "
		s.on("cp1", idle+"cp -a "+backupsFolder+" /root/kept && mount -t tmpfs -o size=8m,mode=700 none "+backupsFolder+" && cp -a /root/kept/. "+backupsFolder)
		before := s.storedBackups("cp1")
		s.on("cp1", "systemctl start installer-backup.timer; ! systemctl start installer-backup.service")
		s.wantText("check", s.startInstaller("check").wait(1).output(), "cp1", "free")
		s.wantSame("the backups", sorted(s.storedBackups("cp1")), sorted(before))
		s.on("cp1", idle+"umount -l "+backupsFolder+" && systemctl start installer-backup.timer installer-backup.service")
	})
	s.step("bucket_refuses", func(s *scenario) {
		server.serve("changed")
		s.eventually(2*time.Minute, "a failed upload", func() error {
			_, err := s.tryOn("cp2", "journalctl -u installer-backup | grep -q 403")
			return err
		})
		before := server.keys(s)
		s.on("cp2", "! systemctl start installer-backup.service")
		s.wantText("check", s.startInstaller("check").wait(1).output(), "403")
		s.startInstaller("restore", "--from", "latest", "--identity", "key.txt", "--yes").wait(1, 2)
		s.wantSame("the bucket", sorted(server.keys(s)), sorted(before))
		if len(s.storedBackups("cp2")) != 2 {
			s.Error("cp2 no longer keeps its own")
		}
		server.serve("right")
	})
	s.step("every_host_lost", func(s *scenario) {
		s.lab(append([]string{"wipe"}, s.hosts()...)...)
		s.must(os.RemoveAll(filepath.Join(s.dir, ".installer")))
		s.must(os.Remove(filepath.Join(s.dir, "kubeconfig")))
		s.wantText("the refusal", s.startInstaller("restore", "--from", "latest", "--yes").wait(2).output(), "--identity")
		s.wantText("the refusal", s.startInstaller("restore", "--from", "latest", "--identity", "wrong.txt", "--yes").wait(2).output(), "not encrypted to any key")
		s.installer("restore", "--from", "latest", "--identity", "key.txt", "--yes")
		s.wantHealthy(s.version())
		s.wantKeepsakes()
		s.wantShop()
		for _, host := range s.hosts(controlPlane) { // they are staggered
			s.eventually(2*time.Minute, "the timer of "+host, func() error {
				_, err := s.tryOn(host, "ls "+backupsFolder+"/*/*.json")
				return err
			})
		}
	})
	s.step("a_new_cluster_displaces_nothing", func(s *scenario) {
		if removal := s.installer("remove-node", "cp3", "--yes").output(); strings.Count(removal, "- timer installer-backup") != 1 {
			s.Error("the plan does not name the timer once")
		}
		s.wantSame("the backups of a removed node", sorted(s.storedBackups("cp3")), "")
		s.dropNode("cp3")
		s.installer("reset", "--yes")
		onHost, inBucket := s.storedBackups("cp1"), server.keys(s)
		s.dropNode("cp2")
		s.install()
		time.Sleep(45 * time.Second)
		now := append(s.storedBackups("cp1"), server.keys(s)...)
		for _, earlier := range append(onHost, inBucket...) {
			if !slices.Contains(now, earlier) || len(onHost) == 0 {
				s.Errorf("%s is gone", earlier)
			}
		}
		refusal := s.startInstaller("restore", "--from", "latest", "--identity", "key.txt", "--yes").wait(2).output()
		s.wantText("the refusal", refusal, filepath.Base(filepath.Dir(onHost[0])))
	})
}

func (s *scenario) storedBackups(host string) []string {
	return strings.Fields(s.on(host, "ls "+backupsFolder+"/*/*.json 2>/dev/null || true"))
}

func (s *scenario) wantShop() {
	s.Helper()
	s.wantSame("the Secret", s.kubectl("get", "-n", "shop", "secret/till", "-o", "go-template={{.data.code | base64decode}}"), "open sesame")
	s.kubectl("get", "-n", "shop", "service/web")
	s.kubectl("rollout", "status", "-n", "shop", "deployment/web", "--timeout=3m")
}

// bucket is SeaweedFS on the lab's gateway. The test reads it through the filer, which asks for no login.
type bucket struct {
	outer *scenario
	stop  func()
}

const filerURL = "http://192.0.2.1:8888/buckets/backups"

// serve starts the server, or starts it again with another secret key.
func (b *bucket) serve(secret string) {
	s := b.outer
	if b.stop != nil {
		b.stop()
	}
	s.write("s3.json", fmt.Sprintf(`{"identities": [{"name": "test", "actions": ["Admin", "Read", "Write", "List"],
		"credentials": [{"accessKey": "installer-test", "secretKey": "%s-0123456789"}]}]}`, secret))
	s.must(os.MkdirAll(filepath.Join(s.dir, "s3"), 0o700))
	cmd := s.command(context.Background(), s.labScript(), "run", filepath.Join(s.cache, "parts/seaweedfs/bin/weed"), "server", "-dir=s3",
		"-ip=192.0.2.1", "-volume.port=8081", "-master.volumeSizeLimitMB=256", "-volume.max=20", "-volume.preStopSeconds=0", "-s3", "-s3.config=s3.json")
	s.must(cmd.Start())
	b.stop = sync.OnceFunc(func() { _, _ = cmd.Process.Signal(syscall.SIGTERM), cmd.Wait() })
	s.Cleanup(b.stop)
	s.eventually(2*time.Minute, "the S3 server", func() error {
		_, _ = s.tryLab("", "run", "curl", "-fsS", "-X", "POST", filerURL+"/") // it makes the bucket, unless that exists
		if _, refused := s.tryLab("", "run", "curl", "-sS", bucketURL); refused != nil {
			return refused
		}
		_, err := s.tryLab("", "run", "curl", "-fsS", filerURL+"/")
		return err
	})
}

// keys lists the bucket's objects.
func (b *bucket) keys(s *scenario) (keys []string) {
	for folders := []string{""}; len(folders) > 0; folders = folders[1:] {
		var listing struct {
			Entries []struct {
				FullPath string
				Mode     fs.FileMode
			}
		}
		s.must(json.Unmarshal([]byte(s.lab("run", "curl", "-fsS", "-H", "Accept: application/json", filerURL+folders[0]+"/")), &listing))
		for _, entry := range listing.Entries {
			if key := strings.TrimPrefix(entry.FullPath, "/buckets/backups"); entry.Mode.IsDir() {
				folders = append(folders, key)
			} else {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

func (b *bucket) wantOnlyCiphertext(s *scenario) {
	keys := b.keys(s)
	s.figure("the bucket has %d objects", len(keys))
	if len(keys) < 2*3 || len(keys) > 2*3*3 { // an archive and a card; each node may be about to prune a third
		s.Errorf("the bucket has %v", keys)
	}
	for _, key := range keys {
		content, err := s.tryLab("", "run", "curl", "-fsS", filerURL+key) // it may have been pruned
		isCard := json.Valid([]byte(content)) && len(content) < 1000 && !strings.Contains(content, "PRIVATE")
		if err == nil && !isCard && !strings.HasPrefix(content, "age-encryption.org/v1\n") {
			s.Errorf("%s is not encrypted", key)
		}
	}
}
