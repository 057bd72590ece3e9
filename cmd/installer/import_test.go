package main

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"installer/internal/host/hosttest"
)

func TestImportPrintsOnlyTheFile(t *testing.T) {
	p := newPipeline(t, "cp1", "w1")
	port := regexp.MustCompile(`connection_port: (\d+)`).FindStringSubmatch(p.read("cluster.yaml"))[1]
	p.checkOut()
	command := strings.Fields("import admin@127.0.0.1 --keyfile id_ed25519 --known-hosts known_hosts --port " + port)

	printed := invoke(command...)
	hosttest.WantEqual(t, printed, ending{stdout: printed.stdout})
	p.write("imported.yaml", printed.stdout)
	succeed(t, "plan --exit-code -c imported.yaml")

	var result struct{ Kind, File string }
	hosttest.WantEqual(t, json.Unmarshal([]byte(invoke(append(command, "-o", "json")...).stdout), &result), nil)
	hosttest.WantEqual(t, result, struct{ Kind, File string }{"import", printed.stdout})

	unknown := invoke(append(command, "--known-hosts", "none")...)
	hosttest.WantEqual(t, unknown.stdout, "")
	hosttest.WantText(t, unknown.stderr, "--accept-new-host-keys")
	wantExit(t, "import", 2, "name a control plane")
	wantExit(t, "import cp1 cp2", 2, "takes one control plane")
}
