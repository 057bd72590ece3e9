// Package layout names the paths on a host that more than one package needs.
package layout

// Where kubeadm and the kubelet keep their files.
const (
	Kubernetes  = "/etc/kubernetes"
	Manifests   = Kubernetes + "/manifests"
	Patches     = Kubernetes + "/patches"
	AdminConf   = Kubernetes + "/admin.conf"
	KubeletConf = Kubernetes + "/kubelet.conf"
	PKI         = Kubernetes + "/pki"
	CA          = PKI + "/ca.crt"
	KubeletDir  = "/var/lib/kubelet"
	// Retired lists the keys that were rotated away. It lies among the keys so that every backup has it.
	Retired = PKI + "/installer-retired"
	// Inherited is among the keys of a cluster that another tool made, so that a restore and a repair know that too.
	Inherited = PKI + "/installer-inherited"
	// Signer has the signing CA's certificate alone while a rotation has two in CA, which the controller-manager refuses.
	Signer = PKI + "/installer-signer.crt"
	// KubeletPatch is our file in Patches for the kubelet. Those without "-installer" in their name are the operator's.
	KubeletPatch = Patches + "/kubeletconfiguration-installer+merge.yaml"
	// EtcdData is the default; a cluster may name another folder.
	EtcdData = "/var/lib/etcd"
)

// The programs that follow the Kubernetes version, and the archive that brings crictl.
const (
	Kubeadm       = "/usr/bin/kubeadm"
	Kubelet       = "/usr/bin/kubelet"
	Kubectl       = "/usr/bin/kubectl"
	CrictlArchive = "/usr/bin/crictl.tar.gz"
)

// The installer's own folders.
const (
	// State holds its records.
	State = "/var/lib/installer"
	// Inventory is a control plane's copy of the last inventory that a run began with, without its secrets.
	Inventory = State + "/inventory.yaml"
	// Staged holds an upgrade's programs until their turn.
	Staged = State + "/staged"
	// Owned has, for each set of files, the list of those that are ours to remove.
	Owned = State + "/owned"
	// Previous has a folder for each unfinished change, with the files as they were before it.
	Previous = State + "/previous"
	// Turn starts the name of such a folder for a node that has been changed and has yet to pass its tests.
	Turn = "turn-"
	// SetAside holds what a restore has replaced. It is outside State, so that nothing of ours ever deletes it.
	SetAside = "/var/lib/installer-set-aside"
	// Backups has a folder for each cluster ID. It is outside State, so that a reset keeps it.
	Backups = "/var/lib/installer-backups"
)

// Programs returns the files that follow the Kubernetes version.
func Programs() []string { return []string{Kubeadm, Kubelet, Kubectl} }
