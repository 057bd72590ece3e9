package federation

import (
	"context"
	"fmt"
	"time"

	"installer/internal/engine"
	"installer/internal/resource"
)

// crashLimit is how many restarts of one container end a wait for it.
const crashLimit = 3

// rolledOut is the action that waits for a Deployment's rollout, and gives up on a container that keeps exiting.
func rolledOut(r ref, timeout time.Duration) engine.Action {
	restartsBefore := map[string]int32{}
	return resource.Until(r.String(), timeout, func(ctx context.Context) error {
		pods, err := r.Client.RolledOut(ctx, r.Namespace, r.Name)
		for _, pod := range pods {
			for _, container := range pod.Status.ContainerStatuses {
				key := pod.Name + "/" + container.Name
				if before, seen := restartsBefore[key]; !seen {
					restartsBefore[key] = container.RestartCount
				} else if container.RestartCount >= before+crashLimit {
					// The log is not quoted: it may quote the provider's configuration.
					return engine.Final(fmt.Errorf("%s keeps exiting; see `kubectl --context %s -n %s logs %s -c %s`",
						key, r.Client.Name, r.Namespace, pod.Name, container.Name))
				}
			}
		}
		return err
	})
}
