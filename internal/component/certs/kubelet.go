package certs

import (
	"context"
	_ "embed"
	"fmt"
	"slices"

	"installer/internal/host"
	"installer/internal/kubeadmconfig"
	"installer/internal/kubeconfig"
	"installer/internal/pki"
	"installer/internal/remote"
)

//go:embed place.sh
var placeScript string

// ReissueKubelet has a control plane's kubeadm sign a client certificate for a node, and restarts its kubelet with it.
// It needs no API, and the CA's key stays where it is.
func ReissueKubelet(ctx context.Context, node, signer *host.Host, program string, cluster kubeadmconfig.Cluster) error {
	sign := remote.Command(program, "kubeconfig", "user",
		"--org", pki.NodeGroup, "--client-name", pki.NodeUser+node.Name, "--config", "/dev/stdin")
	sign.Stdin = []byte(kubeadmconfig.Phase(cluster, signer.Node))
	output, err := signer.Query(ctx, sign)
	if err != nil {
		return fmt.Errorf("on %s: %w", signer.Name, err)
	}
	credentials, err := kubeconfig.Extract([]byte(output))
	if err != nil {
		return fmt.Errorf("kubeadm on %s printed no kubeconfig: %w", signer.Name, err)
	}
	// As a job, so that no interruption comes between the new file and the restart.
	place := remote.Script("place the kubelet's certificate", placeScript)
	place.Stdin, place.Job = slices.Concat(credentials.Certificate, credentials.Key), "kubelet-certificate"
	return node.Do(ctx, place)
}
