package backups

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"

	"filippo.io/age"

	"installer/internal/backup"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
	"installer/internal/layout"
	"installer/internal/secret"
)

const accessKey = "the-access-key"

// bucket is an S3 server that checks signatures, and lists three objects at a time.
type bucket struct {
	sync.Mutex
	secretKey string
	objects   map[string]string
	identity  *age.X25519Identity
	folder    string
}

func (m *machine) withBucket(secretKey string) *bucket {
	identity, err := age.GenerateX25519Identity()
	m.must(err)
	b := &bucket{secretKey: secretKey, objects: map[string]string{}, identity: identity, folder: "a/b/k8s.test/" + m.id}
	server := httptest.NewServer(b)
	m.Cleanup(server.Close)
	m.inv.Backups.EncryptTo = []string{identity.Recipient().String()}
	m.inv.Backups.S3 = &inventory.S3{
		Endpoint: server.URL, Region: "eu-1", Bucket: "pail", Prefix: "a/b", AccessKey: accessKey, SecretKey: secret.Value(secretKey),
	}
	return b
}

func (b *bucket) signed(r *http.Request, body []byte) bool {
	const names = "host;x-amz-content-sha256;x-amz-date"
	at, payload := r.Header.Get("X-Amz-Date"), fmt.Sprintf("%x", sha256.Sum256(body))
	day, _, _ := strings.Cut(at, "T")
	scope := day + "/eu-1/s3/aws4_request"
	request := fmt.Sprintf("%s\n%s\n%s\nhost:%s\nx-amz-content-sha256:%s\nx-amz-date:%s\n\n%s\n%s",
		r.Method, r.URL.EscapedPath(), r.URL.Query().Encode(), r.Host, r.Header.Get("X-Amz-Content-Sha256"), at, names, payload)
	key := []byte("AWS4" + b.secretKey)
	for _, part := range append(strings.Split(scope, "/"), fmt.Sprintf("AWS4-HMAC-SHA256\n%s\n%s\n%x", at, scope, sha256.Sum256([]byte(request)))) {
		mac := hmac.New(sha256.New, key)
		mac.Write([]byte(part))
		key = mac.Sum(nil)
	}
	return r.Header.Get("Authorization") == fmt.Sprintf("AWS4-HMAC-SHA256 Credential=%s/%s, SignedHeaders=%s, Signature=%x", accessKey, scope, names, key)
}

func (b *bucket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	b.Lock()
	defer b.Unlock()
	body, _ := io.ReadAll(r.Body)
	switch key, isObject := strings.CutPrefix(r.URL.Path, "/pail/"); {
	case !b.signed(r, body):
		http.Error(w, "<Error><Code>SignatureDoesNotMatch</Code><Message>"+accessKey+"</Message></Error>", http.StatusForbidden)
	case !isObject:
		keys := slices.DeleteFunc(slices.Sorted(maps.Keys(b.objects)), func(key string) bool {
			return !strings.HasPrefix(key, r.FormValue("prefix")) || key <= r.FormValue("start-after")
		})
		fmt.Fprintf(w, "<ListBucketResult><KeyCount>3</KeyCount><IsTruncated>%t</IsTruncated>", len(keys) > 3)
		for _, key := range keys[:min(len(keys), 3)] {
			fmt.Fprintf(w, "<Contents><Key>%s</Key></Contents>", key)
		}
	case r.Method == http.MethodPut:
		b.objects[key] = string(body)
	case r.Method == http.MethodDelete:
		delete(b.objects, key)
	default:
		fmt.Fprint(w, b.objects[key])
	}
}

func (b *bucket) keys() []string {
	b.Lock()
	defer b.Unlock()
	return slices.Collect(maps.Keys(b.objects))
}

func (b *bucket) plant(folder string, year int, node, occasion string) string {
	name := fmt.Sprintf("k8s.test-%d0101T000000Z-%s%s", year, node, occasion)
	b.objects[folder+"/"+name+backup.EncryptedSuffix], b.objects[folder+"/"+name+backup.CardSuffix] = "", `{"node":"`+node+`"}`
	return name
}

func TestTheBucketGetsAnEncryptedCopy(t *testing.T) {
	for _, secretKey := range []string{`a/b+c \n"$(x)' %s`, strings.Repeat("long", 20)} {
		t.Run("", func(t *testing.T) {
			m := newMachine(t)
			b := m.withBucket(secretKey)
			for _, program := range []string{"curl", "sed", "od", "sha256sum", "awk", "tr", "cut"} {
				m.program(program, `printf '%s\n' "$*" >>"$INSTALLER_ROOT/arguments"; PATH=${PATH#*:} exec `+program+` "$@"`)
			}
			name := m.backUp()
			m.wantFiles(b.keys(), pairs(b.folder, backup.EncryptedSuffix, name))
			plain, err := age.Decrypt(strings.NewReader(b.objects[b.folder+"/"+name+backup.EncryptedSuffix]), b.identity)
			m.must(err)
			content, _ := io.ReadAll(plain)
			local := path.Join(layout.Backups, m.id, name)
			hosttest.WantEqual(t, string(content) == m.read(local+backup.ArchiveSuffix), true)
			hosttest.WantEqual(t, b.objects[b.folder+"/"+name+backup.CardSuffix], m.read(local+backup.CardSuffix))
			hosttest.WantText(t, m.read("/arguments"), "/pail/", "!"+secretKey, "!"+accessKey)
		})
	}
}

func TestTheBucketIsPrunedAsTheHostIs(t *testing.T) {
	m := newMachine(t)
	b := m.withBucket("key")
	ofAnother := pairs(b.folder+"0", backup.EncryptedSuffix, b.plant(b.folder+"0", 2000, "cp", ""))
	b.plant(b.folder, 2001, "cp", "")
	other, newer := b.plant(b.folder, 2001, "cp-2", ""), b.plant(b.folder, 2002, "cp", "")
	first, second := b.plant(b.folder, 2003, "cp", "-before-a"), b.plant(b.folder, 2004, "cp", "-before-b")
	delete(b.objects, b.folder+"/"+b.plant(b.folder, 2005, "cp", "")+backup.CardSuffix)

	timed := m.backUp()
	m.wantFiles(b.keys(), ofAnother, pairs(b.folder, backup.EncryptedSuffix, other, newer, timed, first, second))
	third := m.backUp("before-c")
	m.wantFiles(b.keys(), ofAnother, pairs(b.folder, backup.EncryptedSuffix, other, newer, timed, second, third))
}

func TestABucketThatRefusesLosesNothing(t *testing.T) {
	m := newMachine(t)
	b := m.withBucket("key")
	m.inv.Backups.Keep, m.inv.Backups.S3.SecretKey = 1, "wrong"
	old := b.plant(b.folder, 2001, "cp", "")
	m.write(duePath, "yes")
	name, said, code := m.run()
	hosttest.WantEqual(t, code, bucketFailed)
	hosttest.WantEqual(t, said, "the backup is kept on this host, but the bucket pail refuses PUT with HTTP 403 SignatureDoesNotMatch\n")
	hosttest.WantEqual(t, m.state().Failure+"\n", said)
	hosttest.WantEqual(t, m.read(duePath), "yes")
	m.wantFiles(m.stored(), pairs(m.id, backup.ArchiveSuffix, name))
	m.wantFiles(b.keys(), pairs(b.folder, backup.EncryptedSuffix, old))
}

func TestOnlyTheBucketIsBehindTheProxy(t *testing.T) {
	m := newMachine(t)
	b := m.withBucket("key")
	proxy := secret.Value(m.inv.Backups.S3.Endpoint) // it takes a proxy's requests as its own
	m.inv.Proxy, m.inv.Backups.S3.Endpoint = inventory.Proxy{HTTP: proxy, HTTPS: proxy}, "http://s3.invalid"
	name := m.backUp()
	m.wantFiles(b.keys(), pairs(b.folder, backup.EncryptedSuffix, name))
}

func TestAProofThatTheBucketRefusesDisplacesNothing(t *testing.T) {
	m := newMachine(t)
	b := m.withBucket("key")
	m.inv.Backups.S3.SecretKey = "wrong"
	first, _, code := m.run(asProof)
	hosttest.WantEqual(t, code, bucketFailed)
	hosttest.WantEqual(t, m.state().Cards[0].Occasion, "")
	second, _, _ := m.run("--timer")
	for range 2 {
		name, said, code := m.run(asProof)
		hosttest.WantEqual(t, fmt.Sprint(name, code), "1")
		hosttest.WantText(t, said, "the new one is dropped, since the bucket pail refuses PUT")
		m.wantFiles(m.stored(), pairs(m.id, backup.ArchiveSuffix, first, second))
	}
	third, _, _ := m.run("--timer")
	m.wantFiles(m.stored(), pairs(m.id, backup.ArchiveSuffix, second, third))

	m.inv.Backups.S3.SecretKey = "key"
	proof := m.backUp(asProof)
	m.wantFiles(m.stored(), pairs(m.id, backup.ArchiveSuffix, third, proof))
	m.wantFiles(b.keys(), pairs(b.folder, backup.EncryptedSuffix, proof))
}
