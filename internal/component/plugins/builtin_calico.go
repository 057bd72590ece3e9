package plugins

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"slices"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	certutil "k8s.io/client-go/util/cert"

	"installer/internal/inventory"
	"installer/internal/kube/object"
	"installer/internal/overlay"
)

const (
	calicoCRDs = "crd.projectcalico.org/v1"
	typhaName  = "calico-typha"
	typhaPort  = 5473
	// internalAddress makes Calico take the Node's InternalIP. Its default, the first address found, may be a VIP.
	internalAddress = "kubernetes-internal-ip"
)

// calicoConfig is all that Calico's objects depend on.
type calicoConfig struct {
	inventory.Calico
	Pods       subnets
	Services   []netip.Prefix
	Reflectors []string
	// NoBIRD is left out where it is false, so that the inputs of a Calico with BIRD are those that are on record.
	NoBIRD bool `json:",omitempty"`
}

func newCalicoConfig(inv *inventory.Cluster, running *calicoRouting) *calicoConfig {
	config := &calicoConfig{Calico: inv.Plugins.Calico, Pods: podSubnets(inv), Services: inv.ServiceSubnets()}
	config.settleRouting(inv, running)
	config.APIServer = inventory.CalicoAPIServer{}
	if !config.Typha.Enabled {
		config.Typha = inventory.Typha{} // so that a new node changes nothing
	}
	for _, node := range inv.Nodes {
		if !config.FullMesh && node.Labels["route-reflector"] == "True" {
			config.Reflectors = append(config.Reflectors, node.Name)
		}
	}
	return config
}

func calico() builtin {
	return builtin{
		steps: calicoSteps, ports: calicoPorts, read: readCalicoRouting, upReason: "CalicoIsUp",
		clashes: map[string]func(wanted, live object.Object) error{"IPPool": poolClash},
	}
}

func calicoSteps(p *plugin) []step {
	config, server := newCalicoConfig(p.set.inv, p.set.routing), p.set.inv.Plugins.Calico.APIServer
	p.routing = &calicoRouting{Mode: config.Mode, CrossSubnet: config.CrossSubnet, MTU: config.MTU, BIRD: !config.NoBIRD}
	steps := []step{customized(&config.Builtin, config.customize, config)}
	if server.Enabled {
		steps = append(steps, &manifestStep{
			Manifest: inventory.Manifest{Origin: server.Origin}, settings: server.Workload,
			customize: func(m *manifest) { customizeCalicoAPI(m, server.Workload) },
			timeouts:  map[string]time.Duration{"APIService": limit(server.Expect["apiservice"], p.Timeout)},
		})
	}
	return steps
}

func (c *calicoConfig) customize(m *manifest) {
	config, daemons := m.find("ConfigMap", "calico-config"), m.find("DaemonSet", "calico-node")
	original := object.Items(podSpec(daemons), "containers")
	if m.err != nil || len(original) == 0 {
		m.override(daemons, c.Node)
		return
	}
	typhaImage := strings.Replace(overlay.Get[string](original[0], "image"), "/node:", "/typha:", 1)
	for _, container := range containers(podSpec(daemons)) {
		if container["name"] == "install-cni" && c.CNI.Image != "" {
			replaceImage(podSpec(daemons), overlay.Get[string](container, "image"), c.CNI.Image)
		}
	}
	env := c.env()
	agent := m.override(daemons, c.Node)
	setEnv(agent, agentEnv(env))
	if c.NoBIRD {
		dropBIRD(config, agent)
	}
	m.override(m.find("Deployment", "calico-kube-controllers"), c.Controllers)

	config.Set(strconv.Itoa(c.MTU), "data", "veth_mtu")
	m.editDocument(config, "cni_network_config", c.configureCNI)
	withMTU := strings.Replace(config.Text("data", "cni_network_config"), `"__CNI_MTU__"`, "__CNI_MTU__", 1)
	config.Set(withMTU, "data", "cni_network_config")
	c.addTypha(m, config, typhaImage)
	restartWith(daemons, config)
	addPools(m, env)
	c.addBGP(m)
	m.add(daemons) // last, so that its pods start with the pools and Typha in place
}

// agentEnv leaves out the pools' ranges where calico-node is to make no pool, since it exits when it is given both.
func agentEnv(env fields) fields {
	env = maps.Clone(env)
	if strings.EqualFold(overlay.Get[string](env, "NO_DEFAULT_POOLS"), "true") {
		delete(env, poolVariable("ipv4", "CIDR"))
		delete(env, poolVariable("ipv6", "CIDR"))
	}
	return env
}

// dropBIRD has Felix alone route between the nodes. A probe that still asked for BIRD would never pass.
func dropBIRD(config object.Object, agent fields) {
	config.Set("vxlan", "data", "calico_backend")
	for _, probe := range []string{"livenessProbe", "readinessProbe"} {
		if exec := overlay.Get[fields](agent, probe, "exec"); exec != nil {
			exec["command"] = slices.DeleteFunc(overlay.Get[[]any](exec, "command"), func(word any) bool {
				return strings.HasPrefix(fmt.Sprint(word), "-bird")
			})
		}
	}
}

func poolVariable(family, key string) string {
	return "CALICO_" + strings.ToUpper(family) + "POOL_" + key
}

func poolName(family string) string { return "default-" + family + "-ippool" }

// env describes each family's pool to calico-node. The pools follow it too, so the user's variables count for both.
func (c *calicoConfig) env() fields {
	env := fields{"IP": "none", "IP6": "none", "FELIX_USAGEREPORTINGENABLED": "false"}
	env["FELIX_IPV6SUPPORT"] = strconv.FormatBool(c.Pods.IPv6 != "")
	encapsulation := func(mode string) string {
		if c.Mode != mode {
			return "Never"
		} else if c.CrossSubnet {
			return "CrossSubnet"
		}
		return "Always"
	}
	family := func(name, address, subnet string) {
		pool := poolVariable(name, "")
		pools := overlay.Get[[]any](c.CNI.IPAM[name], name+"_pools")
		if len(pools) > 0 && strings.Contains(fmt.Sprint(pools[0]), "/") {
			subnet = fmt.Sprint(pools[0])
		}
		env[address], env[address+"_AUTODETECTION_METHOD"] = "autodetect", internalAddress
		env[pool+"CIDR"], env[pool+"VXLAN"] = subnet, encapsulation("vxlan")
		env[pool+"NAT_OUTGOING"] = strconv.FormatBool(c.NATOutgoing)
	}
	if c.Pods.IPv4 != "" {
		family("ipv4", "IP", c.Pods.IPv4)
		env["CALICO_IPV4POOL_IPIP"] = encapsulation("ipip")
	} else {
		env["CALICO_ROUTER_ID"], env["CALICO_IPV4POOL_IPIP"], env["NO_DEFAULT_POOLS"] = "hash", "Never", "true"
	}
	if c.Pods.IPv6 != "" {
		family("ipv6", "IP6", c.Pods.IPv6)
	}
	if c.Typha.Enabled {
		key := fields{"name": "calico-config", "key": "typha_service_name"}
		env["FELIX_TYPHAK8SSERVICENAME"] = fields{"configMapKeyRef": key}
	}
	if c.NoBIRD {
		env["CLUSTER_TYPE"] = "k8s"
	}
	// A pool has one encapsulation, so the one that a variable asks for takes the place of the mode's.
	for ours, theirs := range map[string]string{"VXLAN": "IPIP", "IPIP": "VXLAN"} {
		if encapsulates(c.Env[poolVariable("ipv4", theirs)]) {
			env[poolVariable("ipv4", ours)] = "Never"
		}
	}
	maps.Copy(env, c.Env)
	return env
}

func (c *calicoConfig) configureCNI(config fields) {
	ipam := fields{"type": "calico-ipam"}
	for name, subnet := range map[string]string{"ipv4": c.Pods.IPv4, "ipv6": c.Pods.IPv6} {
		ipam["assign_"+name] = strconv.FormatBool(subnet != "")
	}
	if c.Pods.IPv6 != "" {
		maps.Copy(ipam, c.CNI.IPAM["ipv6"])
	}
	if c.Pods.IPv4 != "" {
		maps.Copy(ipam, c.CNI.IPAM["ipv4"])
	}
	for _, key := range []string{"assign_ipv4", "assign_ipv6"} {
		ipam[key] = fmt.Sprint(ipam[key]) // Calico reads these as text
	}
	for _, plugin := range object.Items(config, "plugins") {
		if plugin["type"] == "calico" {
			plugin["ipam"] = ipam
		}
	}
}

// addPools makes the pools that calico-node would, since it never changes one that exists.
func addPools(m *manifest, env fields) {
	for _, family := range []string{"ipv4", "ipv6"} {
		value := func(key string) string {
			return overlay.Get[string](env, poolVariable(family, key))
		}
		if value("CIDR") == "" {
			continue
		}
		spec := fields{
			"cidr": value("CIDR"), "nodeSelector": cmp.Or(value("NODE_SELECTOR"), "all()"),
			"natOutgoing": value("NAT_OUTGOING") == "true", "allowedUses": []string{"Workload", "Tunnel"},
			"ipipMode": cmp.Or(value("IPIP"), "Never"), "vxlanMode": cmp.Or(value("VXLAN"), "Never"),
		}
		size, err := strconv.Atoi(value("BLOCK_SIZE"))
		if spec["blockSize"] = size; err != nil {
			spec["blockSize"] = map[string]int{"ipv4": 26, "ipv6": 122}[family]
		}
		m.addSpec(calicoCRDs, "IPPool", "", poolName(family), spec)
	}
}

func (c *calicoConfig) addBGP(m *manifest) {
	spec := fields{"nodeToNodeMeshEnabled": c.FullMesh, "asNumber": c.ASNumber}
	for _, subnet := range c.Services {
		if c.AnnounceServices {
			extend(spec, "serviceClusterIPs", fields{"cidr": subnet.String()})
		}
	}
	m.addSpec(calicoCRDs, "BGPConfiguration", "", "default", spec)
	const peerName = "peer-with-route-reflectors" // KubeMarine's, so that a cluster of its making gets no second set
	if !c.FullMesh {
		reflectors := fields{"nodeSelector": "all()", "peerSelector": "route-reflector == 'True'"}
		m.addSpec(calicoCRDs, "BGPPeer", "", peerName, reflectors)
	}
	for _, peer := range c.Peers {
		address := strings.ReplaceAll(strings.ToLower(peer.IP), ":", "-")
		name := strings.TrimRight(fmt.Sprintf("%s-%d-%s", peerName, peer.AS, address), "-")
		m.addSpec(calicoCRDs, "BGPPeer", "", name, fields{"peerIP": peer.IP, "asNumber": peer.AS})
	}
	for _, name := range c.Reflectors {
		cluster := fields{"projectcalico.org/RouteReflectorClusterID": "244.0.0.1"}
		m.add(object.New("v1", "Node", "", name, fields{"metadata": fields{"annotations": cluster}}))
	}
}

// addTypha makes Typha's objects itself, so that one source serves clusters with and without it.
func (c *calicoConfig) addTypha(m *manifest, config object.Object, image string) {
	if !c.Typha.Enabled {
		config.Set("none", "data", "typha_service_name")
		for _, kind := range []string{"Deployment", "Service", "PodDisruptionBudget"} {
			m.drop(kind, typhaName)
		}
		return
	}
	config.Set(typhaName, "data", "typha_service_name")
	labels := fields{"k8s-app": typhaName}
	add := func(apiVersion, kind string, spec fields) {
		m.addSpec(apiVersion, kind, metav1.NamespaceSystem, typhaName, spec).Set(labels, "metadata", "labels")
	}
	probe := func(path string) fields {
		get := fields{"host": "localhost", "port": 9098, "path": path}
		return fields{"httpGet": get, "periodSeconds": 10, "timeoutSeconds": 10, "failureThreshold": 9}
	}
	port := fields{"name": typhaName, "port": typhaPort, "protocol": "TCP", "targetPort": typhaName}
	add("v1", "Service", fields{"selector": labels, "ports": []fields{port}})
	add("policy/v1", "PodDisruptionBudget", fields{"maxUnavailable": 1, "selector": fields{"matchLabels": labels}})
	add("apps/v1", "Deployment", fields{
		"replicas": c.Typha.Replicas, "selector": fields{"matchLabels": labels},
		"strategy": fields{"rollingUpdate": fields{"maxUnavailable": 1}}, // its host port may leave no node for an extra pod
		"template": fields{"metadata": fields{"labels": labels}, "spec": fields{
			// No pod has a network, and no node is Ready, until it runs.
			"hostNetwork": true,
			"tolerations": []fields{
				{"operator": "Exists", "effect": "NoSchedule"}, {"operator": "Exists", "effect": "NoExecute"},
			},
			"nodeSelector":       fields{"kubernetes.io/os": "linux"},
			"serviceAccountName": "calico-node", "priorityClassName": "system-cluster-critical",
			"securityContext": fields{"fsGroup": 65534},
			"containers": []fields{{
				"name": typhaName, "image": image,
				"ports":         []fields{{"name": typhaName, "containerPort": typhaPort, "protocol": "TCP"}},
				"envFrom":       []fields{{"configMapRef": fields{"name": "kubernetes-services-endpoint", "optional": true}}},
				"livenessProbe": probe("/liveness"), "readinessProbe": probe("/readiness"),
				"securityContext": fields{"runAsNonRoot": true, "allowPrivilegeEscalation": false},
			}},
		}},
	})
	setEnv(m.override(m.find("Deployment", typhaName), c.Typha.Workload), fields{
		"TYPHA_DATASTORETYPE": "kubernetes", "TYPHA_CONNECTIONREBALANCINGMODE": "kubernetes", "TYPHA_HEALTHENABLED": "true",
		"TYPHA_LOGFILEPATH": "none", "TYPHA_LOGSEVERITYSYS": "none", "TYPHA_SHUTDOWNTIMEOUTSECS": "25",
	})
}

// customizeCalicoAPI adds the certificate that the manifest leaves to its user.
func customizeCalicoAPI(m *manifest, settings inventory.Workload) {
	const name = "calico-apiserver"
	if m.generated == nil {
		options := certutil.SelfSignedCertKeyOptions{Host: "calico-api." + name + ".svc", MaxAge: 10 * 365 * 24 * time.Hour}
		certificate, key, err := certutil.GenerateSelfSignedCertKeyWithOptions(options)
		if err != nil {
			m.fail("making the API server's certificate: %w", err)
			return
		}
		m.generated = map[string]string{
			"apiserver.crt": toBase64(string(certificate)), "apiserver.key": toBase64(string(key)),
		}
	}
	setPodSecurity(m.find("Namespace", name), "baseline")
	m.override(m.find("Deployment", name), settings)
	m.find("APIService", "v3.projectcalico.org").Set(m.generated["apiserver.crt"], "spec", "caBundle")
	m.add(object.New("v1", "Secret", name, name+"-certs", fields{"data": m.generated}))
}

func calicoPorts(p *plugin) (ports []Port) {
	if p.routing == nil { // the user's steps have replaced ours
		return nil
	}
	c := newCalicoConfig(p.set.inv, p.set.routing)
	env := c.env()
	internal := c.Env["IP_AUTODETECTION_METHOD"] == nil && c.Env["IP6_AUTODETECTION_METHOD"] == nil
	v4, v6 := env[poolVariable("ipv4", "VXLAN")], env[poolVariable("ipv6", "VXLAN")]
	if encapsulates(v4) || encapsulates(v6) {
		always := v4 == "Always" || v6 == "Always"
		ports = append(ports, Port{"udp", portOr(env["FELIX_VXLANPORT"], 4789), "Calico's VXLAN", internal && always})
	}
	if encapsulates(env[poolVariable("ipv4", "IPIP")]) {
		ports = append(ports, Port{"ipip", 0, "Calico's IP-in-IP", false})
	}
	if !c.NoBIRD {
		ports = append(ports, Port{"tcp", 179, "Calico's BGP", internal && c.FullMesh && c.Mode != "vxlan"})
	}
	if c.Typha.Enabled {
		ports = append(ports, Port{"tcp", typhaPort, "Calico's Typha", false})
	}
	return ports
}

// poolClash makes the checks of Calico's own API, which writing its custom resources goes around.
func poolClash(wanted, live object.Object) error {
	ours, _ := netip.ParsePrefix(wanted.Text("spec", "cidr"))
	theirs, _ := netip.ParsePrefix(live.Text("spec", "cidr"))
	size := overlay.Get[int64](live, "spec", "blockSize")
	variables := "env.CALICO_IPV4POOL_"
	if theirs.Addr().Is6() {
		variables = "env.CALICO_IPV6POOL_"
	}
	switch same := wanted.Name() == live.Name(); {
	case !same && ours.Overlaps(theirs):
		return fmt.Errorf("its pool %s would overlap the cluster's IPPool %s; "+
			"set install to false to leave Calico as it is", ours, live.Name())
	case same && ours.Masked() != theirs.Masked():
		return fmt.Errorf("the IPPool %s is %s and cannot become %s; set %sCIDR to keep it",
			live.Name(), theirs, ours, variables)
	case same && size != 0 && float64(size) != overlay.Get[float64](wanted, "spec", "blockSize"):
		return fmt.Errorf("the IPPool %s has blocks of /%d, which cannot change; set %sBLOCK_SIZE to %[2]d",
			live.Name(), size, variables)
	}
	return nil
}
