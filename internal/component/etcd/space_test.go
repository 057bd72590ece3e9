package etcd

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"installer/internal/host/hosttest"
)

// answering returns a host whose etcd gives these answers in turn.
func answering(t *testing.T, answers ...string) *hosttest.Machine {
	m := hosttest.New(t)
	m.Write("/srv/answers", strings.Join(answers, "\n")+"\n")
	m.Fake("curl", "head -n 1 /srv/answers; sed -i 1d /srv/answers")
	return m
}

func TestAFullMemberHasAnAlarmButNoError(t *testing.T) {
	m := answering(t, `{"header":{"member_id":"1","revision":"77"},"dbSize":"900","dbSizeInUse":"300","dbSizeQuota":"1000",`+
		`"errors":["memberID:1 alarm:NOSPACE ","memberID:2  alarm:NOSPACE","memberID:2 alarm:CORRUPT "]}`, `{"health":"true"}`)
	status, err := Status(t.Context(), m.Host())
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, fmt.Sprint(status.Revision, status.DBBytes, status.InUseBytes, status.QuotaBytes), "77 900 300 1000")
	hosttest.WantEqual(t, strings.Join(status.Alarms, " "), "NOSPACE CORRUPT")
	hosttest.WantEqual(t, strings.Join(status.Errors, ";"), "memberID:2 alarm:CORRUPT ")
	hosttest.WantEqual(t, Healthy(t.Context(), m.Host()), nil)
	hosttest.WantText(t, m.Calls("curl"), "/health?exclude=NOSPACE")

	member := Surveyed{Healthy: true}
	member.take(status)
	hosttest.WantText(t, strings.Join(Cluster{Members: []Surveyed{member}}.Problems(), "\n"), "accepts no writes")
}

func TestOnlyNoSpaceIsCleared(t *testing.T) {
	m := answering(t, `{"alarms":[{"memberID":"18446744073709551615","alarm":"NOSPACE"},{"memberID":"2","alarm":"CORRUPT"},`+
		`{"memberID":"3","alarm":"NOSPACE"}]}`, "{}", "{}")
	hosttest.WantEqual(t, ClearNoSpace(t.Context(), m.Host()), nil)
	hosttest.WantText(t, m.Calls("curl"), `"DEACTIVATE","memberID":"18446744073709551615"`, `"DEACTIVATE","memberID":"3"`, `!"2"`)
}

func TestQuotasOfMembersThatDoNotTellThem(t *testing.T) {
	m := hosttest.New(t)
	for flags, want := range map[string]int64{
		"- --name=cp1\n": 2 << 30, "- --quota-backend-bytes=0\n": 2 << 30, "# - --quota-backend-bytes=5\n": 2 << 30,
		"- --quota-backend-bytes=5\n- \"--quota-backend-bytes=8589934592\"\n": 8 << 30,
	} {
		m.Write(manifestFile, flags)
		c := Cluster{Members: []Surveyed{{Host: m.Host(), Version: "3.5.21"}, {Host: m.Host(), Version: "3.6.5"}, {}}}
		c.Members[1].QuotaBytes = 7
		hosttest.WantEqual(t, c.ReadQuotas(t.Context()), nil)
		hosttest.WantEqual(t, fmt.Sprint(c.Members[0].QuotaBytes, c.Members[1].QuotaBytes, c.Members[2].QuotaBytes), fmt.Sprint(want, 7, 0))
	}
}

func TestCompact(t *testing.T) {
	const status = `{"header":{"revision":"77"}}`
	m := answering(t, status, `{"code":11,"message":"etcdserver: mvcc: required revision has been compacted"}`,
		status, `{"code":14,"message":"etcdserver: no leader"}`)
	hosttest.WantEqual(t, Compact(t.Context(), m.Host()), nil)
	hosttest.WantText(t, m.Calls("curl"), `{"revision":"77","physical":true}`)
	hosttest.WantError(t, Compact(t.Context(), m.Host()), "no leader")
}

func encode(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestEachValueReadsEveryPage(t *testing.T) {
	page := func(key string, more bool) string {
		return fmt.Sprintf(`{"kvs":[{"key":%q,"value":%q}],"more":%t}`, encode(key), encode("value"), more)
	}
	m, seen := answering(t, page("/s/a", true), page("/s/b", false)), ""
	err := Store{Host: m.Host()}.EachValue(t.Context(), "/s/", func(key string, value []byte) { seen += key + "=" + string(value) + " " })
	hosttest.WantEqual(t, err, nil)
	hosttest.WantEqual(t, seen, "/s/a=value /s/b=value ")
	hosttest.WantText(t, m.Calls("curl"), fmt.Sprintf(`"key":%q,"range_end":%q`, encode("/s/a\x00"), encode("/s0")))
}
