package federation

import (
	"context"
	"maps"
	"slices"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// An object in the host cluster is called by the federation's name and one of these.
const (
	apiSuffix            = "-apiserver"
	authoritySuffix      = "-ca"
	credentialsSuffix    = "-apiserver-credentials"
	claimSuffix          = "-apiserver-etcd-claim"
	dnsSuffix            = "-dns"
	providerSuffix       = "-dns-provider"
	dnsCredentialsSuffix = "-dns-credentials"
	operatorSuffix       = "-operator"
)

const (
	securePort = 8443
	nonRoot    = 65532
	pkiDir     = "/etc/federation/pki"
	dataVolume = "data"
	etcdDir    = "/var/lib/etcd"
	etcdURL    = "https://127.0.0.1:2379"
	// secretKey holds a digest of the Secret that a pod reads at its start, so that a change replaces the pod.
	secretKey = "installer/secret"
)

func (p *controlPlane) podLabels(suffix string) labels.Set {
	return labels.Set{federationKey: p.Name, "app.kubernetes.io/name": "federation" + suffix}
}

func (p *controlPlane) service(suffix string, ports ...corev1.ServicePort) builder {
	spec := corev1.ServiceSpec{Type: corev1.ServiceType(p.ServiceType), Selector: p.podLabels(suffix), Ports: ports}
	return just(&corev1.Service{Spec: spec})
}

func (p *controlPlane) apiService() builder {
	return p.service(apiSuffix,
		corev1.ServicePort{Name: "https", Port: 443, TargetPort: intstr.FromInt32(securePort), NodePort: int32(p.NodePort)})
}

func (p *controlPlane) dnsService() builder {
	return p.service(dnsSuffix,
		corev1.ServicePort{Name: "dns-tcp", Protocol: corev1.ProtocolTCP, Port: 53, TargetPort: intstr.FromInt32(zonePort)},
		corev1.ServicePort{Name: "dns", Protocol: corev1.ProtocolUDP, Port: 53, TargetPort: intstr.FromInt32(zonePort)})
}

func (p *controlPlane) claim() builder {
	return just(&corev1.PersistentVolumeClaim{Spec: corev1.PersistentVolumeClaimSpec{
		AccessModes: []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOnce}, StorageClassName: &p.StorageClass,
		Resources: corev1.VolumeResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceStorage: p.capacity}},
	}})
}

func (p *controlPlane) apiServerCommand() []string {
	flags := map[string]string{
		"secure-port": strconv.Itoa(securePort), "advertise-address": "$(POD_IP)",
		"authorization-mode": "RBAC", "profiling": "false", "client-ca-file": pkiDir + "/ca.crt",
		"tls-cert-file": pkiDir + "/server.crt", "tls-private-key-file": pkiDir + "/server.key",
		"service-account-issuer":   "https://" + p.Name + apiSuffix + "." + p.Namespace + ".svc",
		"service-account-key-file": pkiDir + "/sa.key", "service-account-signing-key-file": pkiDir + "/sa.key",
		// No pod runs in this API, so its own Service leads nowhere.
		"service-cluster-ip-range": "10.0.0.0/24", "endpoint-reconciler-type": "none",
	}
	if p.EtcdServers != "" {
		flags["etcd-servers"], flags["etcd-prefix"] = p.EtcdServers, "/federation/"+p.Name
	} else {
		flags["etcd-servers"], flags["etcd-cafile"] = etcdURL, pkiDir+"/ca.crt"
		flags["etcd-certfile"], flags["etcd-keyfile"] = pkiDir+"/etcd.crt", pkiDir+"/etcd.key"
	}
	if p.TokenAuth {
		flags["token-auth-file"] = pkiDir + "/token.csv"
	}
	maps.Copy(flags, p.overrides)
	command := []string{"kube-apiserver"}
	for _, name := range slices.Sorted(maps.Keys(flags)) {
		command = append(command, "--"+name+"="+flags[name])
	}
	return command
}

func etcdCommand() []string {
	const peerURL = "http://127.0.0.1:2380"
	return []string{
		"etcd", "--name=federation", "--data-dir=" + etcdDir + "/data",
		"--listen-client-urls=" + etcdURL, "--advertise-client-urls=" + etcdURL,
		"--listen-peer-urls=" + peerURL, "--initial-advertise-peer-urls=" + peerURL,
		"--initial-cluster=federation=" + peerURL,
		"--client-cert-auth=true", "--trusted-ca-file=" + pkiDir + "/ca.crt",
		"--cert-file=" + pkiDir + "/etcd.crt", "--key-file=" + pkiDir + "/etcd.key",
	}
}

func (p *controlPlane) apiServer(ctx context.Context) (any, error) {
	credentials, err := need[corev1.Secret](ctx, p.secretRef(credentialsSuffix))
	if err != nil {
		return nil, err
	}
	pki := corev1.VolumeMount{Name: "pki", MountPath: pkiDir, ReadOnly: true}
	server := p.container("apiserver", p.Image, "256Mi", pki)
	server.Command = p.apiServerCommand()
	podIP := &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: "status.podIP"}}
	server.Env = []corev1.EnvVar{{Name: "POD_IP", ValueFrom: podIP}}
	server.Ports = []corev1.ContainerPort{{Name: "https", ContainerPort: securePort}}
	server.ReadinessProbe = httpProbe(corev1.URISchemeHTTPS, securePort, "/readyz", 3)
	server.LivenessProbe = httpProbe(corev1.URISchemeHTTPS, securePort, "/livez", 150)
	pod := corev1.PodSpec{Containers: []corev1.Container{server}}
	pod.Volumes = []corev1.Volume{secretVolume("pki", p.Name+credentialsSuffix)}
	if p.EtcdServers == "" {
		etcd := p.container("etcd", p.EtcdImage, "64Mi", pki, corev1.VolumeMount{Name: dataVolume, MountPath: etcdDir})
		etcd.Command = etcdCommand()
		data := corev1.Volume{Name: dataVolume}
		if p.Persistent {
			data.PersistentVolumeClaim = &corev1.PersistentVolumeClaimVolumeSource{ClaimName: p.claimRef().Name}
		} else {
			data.EmptyDir = &corev1.EmptyDirVolumeSource{}
		}
		pod.Containers, pod.Volumes = append(pod.Containers, etcd), append(pod.Volumes, data)
	}
	deployment := p.deployment(apiSuffix, pod, labels.Set{secretKey: digest(credentials.Data)})
	deployment.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType // one etcd to a volume
	return deployment, nil
}

func (p *controlPlane) zoneServer(ctx context.Context) (any, error) {
	zone, err := need[corev1.ConfigMap](ctx, p.zoneOf().files)
	if err != nil {
		return nil, err
	}
	server := p.container("coredns", p.DNSImage, "32Mi",
		corev1.VolumeMount{Name: "zone", MountPath: zoneDir, ReadOnly: true},
		corev1.VolumeMount{Name: "provider", MountPath: providerDir, ReadOnly: true},
		corev1.VolumeMount{Name: "credentials", MountPath: "/etc/federation/credentials", ReadOnly: true})
	server.Args = []string{"-conf", zoneDir + "/Corefile"}
	server.ReadinessProbe = httpProbe(corev1.URISchemeHTTP, 8181, "/ready", 3)
	server.LivenessProbe = httpProbe(corev1.URISchemeHTTP, 8080, "/health", 30)
	credentials := secretVolume("credentials", p.Name+dnsCredentialsSuffix)
	credentials.Secret.Optional = new(true)
	files := corev1.Volume{Name: "zone"}
	files.ConfigMap = &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: zone.Name}}
	deployment := p.deployment(dnsSuffix, corev1.PodSpec{
		Containers: []corev1.Container{server},
		Volumes:    []corev1.Volume{files, secretVolume("provider", p.Name+providerSuffix), credentials},
		DNSPolicy:  corev1.DNSDefault, // the host's own DNS may forward to this server
	}, labels.Set{secretKey: digest(p.fragment), zoneKey: digest(zone.Data)})
	deployment.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{
		MaxUnavailable: new(intstr.FromInt32(0)), MaxSurge: new(intstr.FromInt32(1)),
	}
	return deployment, nil
}

func (p *controlPlane) deployment(suffix string, pod corev1.PodSpec, annotations labels.Set) *appsv1.Deployment {
	id := new(int64(nonRoot))
	pod.SecurityContext = &corev1.PodSecurityContext{
		RunAsNonRoot: new(true), RunAsUser: id, RunAsGroup: id, FSGroup: id,
		FSGroupChangePolicy: new(corev1.FSGroupChangeOnRootMismatch),
		SeccompProfile:      &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	pod.AutomountServiceAccountToken, pod.EnableServiceLinks = new(false), new(false)
	pod.TerminationGracePeriodSeconds, pod.NodeSelector = new(int64(10)), p.nodeSelector
	for _, name := range commaList(p.PullSecrets) {
		pod.ImagePullSecrets = append(pod.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
	return &appsv1.Deployment{Spec: appsv1.DeploymentSpec{
		Replicas: new(int32(1)), RevisionHistoryLimit: new(int32(1)),
		Selector: &metav1.LabelSelector{MatchLabels: p.podLabels(suffix)},
		Template: corev1.PodTemplateSpec{
			ObjectMeta: metav1.ObjectMeta{Labels: p.podLabels(suffix), Annotations: labels.Merge(annotations, p.marks())},
			Spec:       pod,
		},
	}}
}

func (p *controlPlane) container(name, image, memory string, mounts ...corev1.VolumeMount) corev1.Container {
	return corev1.Container{
		Name: name, Image: image, ImagePullPolicy: corev1.PullPolicy(p.PullPolicy), VolumeMounts: mounts,
		Resources: corev1.ResourceRequirements{Requests: corev1.ResourceList{
			corev1.ResourceCPU: resource.MustParse("50m"), corev1.ResourceMemory: resource.MustParse(memory),
		}},
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: new(false), ReadOnlyRootFilesystem: new(true),
			// The stock binaries carry this as a file capability, and cannot be executed without it.
			Capabilities: &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}, Add: []corev1.Capability{"NET_BIND_SERVICE"}},
		},
	}
}

func secretVolume(name, secret string) corev1.Volume {
	source := &corev1.SecretVolumeSource{SecretName: secret, DefaultMode: new(int32(0o440))}
	return corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{Secret: source}}
}

func httpProbe(scheme corev1.URIScheme, port int32, path string, failures int32) *corev1.Probe {
	probe := &corev1.Probe{PeriodSeconds: 2, TimeoutSeconds: 10, FailureThreshold: failures}
	probe.HTTPGet = &corev1.HTTPGetAction{Scheme: scheme, Port: intstr.FromInt32(port), Path: path}
	return probe
}
