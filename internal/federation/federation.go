// Package federation keeps a registry of member clusters with a shared DNS zone, through Kubernetes APIs alone.
// Init, Join and Unjoin only look, refuse what cannot work, and return the steps that make the change.
package federation

import (
	"crypto/sha256"
	"fmt"

	"installer/internal/kube/object"
)

// DefaultNamespace holds our objects in the host and in members, and always the registry in the federation's own API.
const DefaultNamespace = "federation-system"

const (
	federationKey = "federation.alpha.kubernetes.io/federation-name"
	clusterKey    = "federation.alpha.kubernetes.io/cluster-name"
)

func digest(value any) string { return fmt.Sprintf("%.16x", sha256.Sum256(object.Encode(value))) }
