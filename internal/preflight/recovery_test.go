package preflight

import "testing"

func TestOnlyIllHealthIsWaitedFor(t *testing.T) {
	exited, budget := Finding{"cp1", "kube-scheduler has exited", seeStatus}, Finding{"", "a budget allows no eviction", "add a replica"}
	for want, reports := range map[bool][]Report{
		true:  {{Problems: []Finding{exited}, Warnings: []Finding{budget}}},
		false: {{}, {Warnings: []Finding{exited}}, {Problems: []Finding{exited, budget}}},
	} {
		for _, report := range reports {
			if onlyUnhealthy(report) != want {
				t.Errorf("waiting for %+v: want %t", report, want)
			}
		}
	}
}
