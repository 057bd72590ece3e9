package report

import (
	"fmt"
	"io"

	"al.essio.dev/pkg/shellescape"
)

// Access is how to start using a cluster.
type Access struct {
	Endpoint   string `json:"endpoint"`
	Kubeconfig string `json:"kubeconfig"`
	Next       string `json:"next_command"`
}

// NewAccess is given the API's URL, and the file and context that hold the credentials.
func NewAccess(endpoint, kubeconfig, context string) *Access {
	next := []string{"kubectl", "--kubeconfig", kubeconfig, "--context", context, "get", "nodes"}
	return &Access{endpoint, kubeconfig, shellescape.QuoteCommand(next)}
}

// Write prints the lines that close a run.
func (a *Access) Write(w io.Writer) error {
	_, err := fmt.Fprintf(w, "  Endpoint:   %s\n  Kubeconfig: %s\n  Next:       %s\n", a.Endpoint, a.Kubeconfig, a.Next)
	return err
}
