package auditd

import (
	"testing"

	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/host/hosttest"
	"installer/internal/inventory"
)

const rulesFile = "/etc/audit/rules.d/installer.rules"

func with(lines ...string) hosttest.Build {
	inv := &inventory.Cluster{}
	inv.Services.Audit.Rules = lines
	return func(h *host.Host) engine.Action { return Rules(h, inv) }
}

func TestRulesComeAndGo(t *testing.T) {
	m := hosttest.New(t)
	m.Converge(with())
	m.Fake("systemctl", `printf 'ActiveState=active\nUnitFileState=enabled\n'`)
	m.Fake("augenrules", `cat /etc/audit/rules.d/* >/etc/audit/audit.rules 2>/dev/null || true`)
	m.Fake("auditctl", `! grep -q wrong "$2" && cp "$2" /etc/audit/loaded`)

	m.Converge(with("-w /a"), "file "+rulesFile+" create", "audit rules auditd load")
	hosttest.WantError(t, m.Try(t.Context(), with("-w wrong")), "the old configuration was put back")
	hosttest.WantEqual(t, m.Read(rulesFile)+m.Read("/etc/audit/loaded"), "-w /a\n-w /a\n")

	m.Converge(with(), "file "+rulesFile+" remove", "audit rules auditd load")
	hosttest.WantEqual(t, m.Read("/etc/audit/loaded"), "")
}
