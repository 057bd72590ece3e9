package federation

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"installer/internal/diag"
)

// InitOptions are the flags of `federation init`, as typed.
type InitOptions struct {
	Access
	Name, HostContext, Namespace string
	Timeout                      time.Duration

	Provider, ProviderConfig, Zone string

	ServiceType, AdvertiseAddress string
	NodePort                      int
	ArgOverrides                  string
	TokenAuth                     bool

	Persistent                          bool
	Capacity, StorageClass, EtcdServers string

	Image, EtcdImage, DNSImage            string
	PullPolicy, PullSecrets, NodeSelector string
}

// settings are InitOptions, checked and parsed.
type settings struct {
	InitOptions
	fragment     []byte
	capacity     resource.Quantity
	overrides    map[string]string
	nodeSelector labels.Set
}

// problems gathers what is wrong with a command line, so that all of it is said at once.
type problems []error

func (f *problems) when(wrong bool, format string, args ...any) {
	if wrong {
		*f = append(*f, fmt.Errorf(format, args...))
	}
}

func (f *problems) wantLabel(what, value string) {
	f.when(len(validation.IsDNS1123Label(value)) > 0,
		"%s %q must be up to 63 lower-case letters, digits and inner dashes", what, value)
}

func (f problems) refusal() error {
	if err := errors.Join(f...); err != nil {
		return diag.Refuse("%w", err)
	}
	return nil
}

func (o InitOptions) parse() (settings, error) {
	s := settings{InitOptions: o}
	var f problems
	f.when(len(validation.IsDNS1035Label(o.Name+apiSuffix)) > 0 || strings.HasSuffix(o.Name, "-"),
		"the name %q must be up to %d lower-case letters, digits and inner dashes, and start with a letter",
		o.Name, 63-len(apiSuffix))
	f.wantLabel("--federation-system-namespace", o.Namespace)
	f.when(o.Timeout <= 0, "--timeout must be more than zero")
	s.parseDNS(&f)
	s.parseService(&f)
	s.parseStorage(&f)
	s.parsePods(&f)
	return s, f.refusal()
}

func (s *settings) parseDNS(f *problems) {
	if s.Zone == "" {
		f.when(cloudPlugin(s.Provider) != "", "--dns-provider %s needs --dns-zone-name", s.Provider)
		s.Zone = s.Name + ".internal"
	} else {
		typed := s.Zone
		s.Zone = strings.ToLower(strings.TrimSuffix(typed, "."))
		f.when(!isDomain(s.Zone), "--dns-zone-name %q is not a DNS name", typed)
	}
	var err error
	s.fragment, err = readFragment(s.Provider, s.ProviderConfig)
	*f = append(*f, err)
}

func isDomain(name string) bool {
	tooLong := func(label string) bool { return len(label) > 63 }
	return len(validation.IsDNS1123Subdomain(name)) == 0 && !slices.ContainsFunc(strings.Split(name, "."), tooLong)
}

func (s *settings) parseService(f *problems) {
	f.when(!s.nodePort() && s.ServiceType != string(corev1.ServiceTypeLoadBalancer),
		"--api-server-service-type takes LoadBalancer or NodePort, not %q", s.ServiceType)
	f.when(!s.nodePort() && s.AdvertiseAddress != "",
		"--api-server-advertise-address needs --api-server-service-type NodePort")
	f.when(!s.nodePort() && s.NodePort != 0, "--api-server-port needs --api-server-service-type NodePort")
	f.when(s.NodePort < 0 || s.NodePort > 65535, "--api-server-port %d is not a port", s.NodePort)
	named := isDomain(s.AdvertiseAddress) && strings.Trim(s.AdvertiseAddress, "0123456789.") != ""
	f.when(s.AdvertiseAddress != "" && net.ParseIP(s.AdvertiseAddress) == nil && !named,
		"--api-server-advertise-address %q is neither an IP address nor a DNS name", s.AdvertiseAddress)
}

func (s *settings) nodePort() bool { return s.ServiceType == string(corev1.ServiceTypeNodePort) }

func (s *settings) parseStorage(f *problems) {
	f.when(s.EtcdServers != "" && s.EtcdImage != "", "--etcd-image has no use with --etcd-servers")
	s.Persistent = s.Persistent && s.EtcdServers == ""
	f.when(!s.Persistent && s.StorageClass != "",
		"--etcd-pv-storage-class has no use with --etcd-servers or --etcd-persistent-storage=false")
	var err error
	s.capacity, err = resource.ParseQuantity(s.Capacity)
	f.when(err != nil || s.capacity.Sign() <= 0, "--etcd-pv-capacity %q is not a size such as 10Gi", s.Capacity)
}

func (s *settings) parsePods(f *problems) {
	policies := []corev1.PullPolicy{corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever}
	f.when(!slices.Contains(policies, corev1.PullPolicy(s.PullPolicy)),
		"--image-pull-policy takes Always, IfNotPresent or Never, not %q", s.PullPolicy)
	var err error
	s.nodeSelector, err = labels.ConvertSelectorToLabelsMap(s.NodeSelector)
	f.when(err != nil, "--node-selector takes KEY=VALUE,...: %w", err)

	// Where flags are typed with dashes, a part without them continues a list, such as that of --feature-gates.
	dashed := strings.HasPrefix(strings.TrimSpace(s.ArgOverrides), "-")
	s.overrides = map[string]string{}
	var last string
	for _, part := range commaList(s.ArgOverrides) {
		if name, value, ok := strings.Cut(part, "="); ok && strings.TrimLeft(name, "-") != "" && (!dashed || name[0] == '-') {
			last = strings.TrimLeft(name, "-")
			s.overrides[last] = value
		} else if last != "" && !strings.HasPrefix(part, "-") {
			s.overrides[last] += "," + part
		} else {
			f.when(true, "--apiserver-arg-overrides takes --FLAG=VALUE,...")
		}
	}
	_, moved := s.overrides["secure-port"]
	f.when(moved, "--apiserver-arg-overrides cannot change --secure-port, which the Service and the probes rely on")
}

func commaList(text string) []string {
	var items []string
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}
