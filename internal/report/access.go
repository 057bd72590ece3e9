package report

import (
	"fmt"
	"io"
	"regexp"
	"strings"
)

// Access is how to start using a cluster.
type Access struct {
	Endpoint   string `json:"endpoint"`
	Kubeconfig string `json:"kubeconfig"`
	Next       string `json:"next_command"`
}

// NewAccess is given the API's URL, and the file and context that hold the credentials.
func NewAccess(endpoint, kubeconfig, context string) *Access {
	return &Access{endpoint, kubeconfig, fmt.Sprintf("kubectl --kubeconfig %s --context %s get nodes", shellWord(kubeconfig), shellWord(context))}
}

// Write prints the lines that close a run.
func (a *Access) Write(w io.Writer) error {
	_, err := fmt.Fprintf(w, "  Endpoint:   %s\n  Kubeconfig: %s\n  Next:       %s\n", a.Endpoint, a.Kubeconfig, a.Next)
	return err
}

var plainWord = regexp.MustCompile(`^[\w./@:+-]+$`)

func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
