package ssh

import (
	"strings"
	"testing"

	"installer/internal/sshtest"
)

func TestASessionPassesTheGatewayAndNeedsNoSudo(t *testing.T) {
	bastion, server := sshtest.Start(t, sshtest.Options{}), sshtest.Start(t, sshtest.Options{Sudo: sshtest.Sudo{Denied: true}})
	node := behindGateway(server)
	node.Username = "admin"
	session, err := newDialer(t, gatewayTo(bastion)).Login(t.Context(), node)
	must(t, err)
	var output strings.Builder
	session.Stdin, session.Stdout = strings.NewReader("id -u; exit 4\n"), &output
	code, err := session.Run(t.Context(), "")
	must(t, err)
	equal(t, code, 4)
	equal(t, output.String(), "1000\n")
	equal(t, bastion.Logins.Load(), 1)
}
