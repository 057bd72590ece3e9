package inventory

// Access holds the top-level keys about who may do what in the cluster.
type Access struct{}

// ClusterServices holds the keys under services that set up auditing, encryption and DNS.
type ClusterServices struct{}
