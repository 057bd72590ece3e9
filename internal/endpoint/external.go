package endpoint

import (
	"context"

	"installer/internal/component/balancer"
	"installer/internal/engine"
	"installer/internal/host"
	"installer/internal/inventory"
)

// external is a balancer of the user's own, or a control plane's address. There is nothing of ours to run or drain.
type external struct{}

func (external) Proxy(*host.Host, *inventory.Cluster, balancer.Members) engine.Action {
	return engine.Sequence{}
}
func (external) Address(*host.Host, *inventory.Cluster) engine.Action { return engine.Sequence{} }
func (external) Await() engine.Action                                 { return engine.Sequence{} }
func (external) Withdraw(*host.Host) engine.Action                    { return engine.Sequence{} }
func (external) Resume(*host.Host) engine.Action                      { return engine.Sequence{} }
func (external) Leave(context.Context, *host.Host) error              { return nil }
func (external) AwaitServing(context.Context, *host.Host) error       { return nil }
func (external) TakeOut(context.Context, inventory.Node) error        { return nil }
func (external) PutBack(context.Context, inventory.Node) error        { return nil }
func (external) Forget(context.Context, inventory.Node) error         { return nil }
func (external) TakenOut(context.Context) ([]string, error)           { return nil, nil }
