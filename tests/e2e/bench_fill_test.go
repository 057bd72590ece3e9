//go:build e2e && linux

package e2e

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"installer/internal/kube"
)

const (
	dataNamespace = "bench"
	// ballastPrefix is that of a resource which no API server knows, so none of them caches it.
	ballastPrefix = "/registry/bench.example.com/ballasts/ballast/"
	dataTimeout   = 30 * time.Second
)

// clusterData reaches the API server and the etcd member of one control plane.
type clusterData struct {
	api  kubernetes.Interface
	etcd *clientv3.Client
}

// openData connects to cp1 until the step ends.
func (s *scenario) openData() clusterData {
	s.Helper()
	address := s.address("cp1")
	config, err := clientcmd.BuildConfigFromFlags("https://"+address+":6443", filepath.Join(s.dir, "kubeconfig"))
	s.must(err)
	config.Dial, config.QPS, config.Timeout = dialInLab, -1, dataTimeout
	api, err := kubernetes.NewForConfig(config)
	s.must(err)

	pki := func(name string) []byte { return []byte(s.on("cp1", "cat "+etcdPKI+"/"+name)) }
	login, err := rest.TLSConfigFor(&rest.Config{TLSClientConfig: rest.TLSClientConfig{
		CAData: pki("ca.crt"), CertData: pki("healthcheck-client.crt"), KeyData: pki("healthcheck-client.key"),
	}})
	s.must(err)
	dial := func(ctx context.Context, address string) (net.Conn, error) { return dialInLab(ctx, "tcp", address) }
	etcd, err := clientv3.New(clientv3.Config{
		Endpoints: []string{"https://" + address + ":2379"}, TLS: login, Logger: zap.NewNop(),
		DialOptions: []grpc.DialOption{grpc.WithContextDialer(dial)},
	})
	s.must(err)
	s.Cleanup(func() { _ = etcd.Close() })
	return clusterData{api, etcd}
}

// The main thread never ends, so dialInLab must not get it: `lab down` ends every process in the lab's network.
func init() { runtime.LockOSThread() }

// dialInLab connects to an IP address from a thread in the lab's network. That thread ends with its goroutine.
func dialInLab(ctx context.Context, network, address string) (conn net.Conn, err error) {
	namespace, err := os.Open("/run/netns/" + labName)
	if err != nil {
		return nil, err
	}
	defer namespace.Close()
	done := make(chan struct{})
	go func() {
		defer close(done)
		runtime.LockOSThread()
		if err = unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err == nil {
			conn, err = (&net.Dialer{}).DialContext(ctx, network, address)
		}
	}()
	<-done
	return conn, err
}

// fillEtcd adds ballast until the database has the size.
func (d clusterData) fillEtcd(ctx context.Context, size int64) error {
	add := func() (full bool, _ error) {
		ctx, cancel := context.WithTimeout(ctx, dataTimeout)
		defer cancel()
		status, err := d.etcd.Status(ctx, d.etcd.Endpoints()[0])
		if err != nil || status.DbSize >= size {
			return true, err
		}
		puts := make([]clientv3.Op, 50) // at most 1.3 MB, of the 1.5 MiB that a request may have
		for i := range puts {
			puts[i] = clientv3.OpPut(ballastPrefix+rand.Text(), string(ballastValue()))
		}
		_, err = d.etcd.Txn(ctx).Then(puts...).Commit()
		return false, err
	}
	for {
		if full, err := add(); full || err != nil {
			return err
		}
	}
}

// ballastValue returns 4 to 26 kB. One in five is noise, as what is encrypted, and the others are like manifests.
func ballastValue() (value []byte) {
	size := 4000 + mathrand.IntN(22_000)
	if mathrand.IntN(5) == 0 {
		return noiseOf(size)
	}
	for len(value) < size {
		value = fmt.Appendf(value, `{"name":"app-%d","image":"registry.example.com/team/service:%d","uid":%q,"limits":{"cpu":"%dm"}},`,
			mathrand.IntN(5000), mathrand.IntN(400), rand.Text(), mathrand.IntN(900))
	}
	return value
}

func noiseOf(size int) []byte {
	noise := make([]byte, size)
	_, _ = rand.Read(noise) // it never fails
	return noise
}

func secretName(number int) string { return fmt.Sprint("secret-", number) }

// fillSecrets creates those of so many Secrets that are missing.
func (d clusterData) fillSecrets(ctx context.Context, count int) error {
	unlessThere := func(_ any, err error) error {
		if apierrors.IsAlreadyExists(err) {
			return nil
		}
		return err
	}
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: dataNamespace}}
	if err := unlessThere(d.api.CoreV1().Namespaces().Create(ctx, namespace, metav1.CreateOptions{})); err != nil {
		return err
	}
	writers, ctx := errgroup.WithContext(ctx)
	writers.SetLimit(32)
	for i := range count {
		writers.Go(func() error {
			secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: secretName(i)}, Data: map[string][]byte{"key": noiseOf(1500)}}
			return unlessThere(d.api.CoreV1().Secrets(dataNamespace).Create(ctx, secret, metav1.CreateOptions{}))
		})
	}
	return writers.Wait()
}

// damage deletes a Secret and a part of the ballast.
func (d clusterData) damage(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, dataTimeout)
	defer cancel()
	_, err := d.etcd.Delete(ctx, ballastPrefix+"A", clientv3.WithPrefix())
	return errors.Join(err, kube.IgnoreNotFound(d.api.CoreV1().Secrets(dataNamespace).Delete(ctx, secretName(0), metav1.DeleteOptions{})))
}

// describeData counts and digests the Secrets as the API serves them, and the ballast.
func (s *scenario) describeData(d clusterData) string {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), commandLimit)
	defer cancel()
	digest, ballast := sha256.New(), 0
	secrets, err := d.api.CoreV1().Secrets(dataNamespace).List(ctx, metav1.ListOptions{})
	s.must(err)
	for _, secret := range secrets.Items {
		fmt.Fprintf(digest, "%s %s %x\n", secret.Name, secret.UID, secret.Data["key"])
	}
	for from, more := ballastPrefix, true; more; {
		page, err := d.etcd.Get(ctx, from, clientv3.WithRange(clientv3.GetPrefixRangeEnd(ballastPrefix)), clientv3.WithLimit(500))
		s.must(err)
		for _, pair := range page.Kvs {
			digest.Write(pair.Key)
			digest.Write(pair.Value)
			from = string(pair.Key) + "\x00"
		}
		ballast, more = ballast+len(page.Kvs), page.More
	}
	return fmt.Sprintf("%d Secrets, %d other values, SHA-256 %x", len(secrets.Items), ballast, digest.Sum(nil))
}
