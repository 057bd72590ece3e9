package enrichment

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"installer/internal/diag"
	"installer/internal/doc"
	"installer/internal/inventory"
)

func (c checker) checkPools() {
	pools := c.root.Get("pools")
	for _, name := range c.root.Select("node_defaults.pool", "nodes[].pool") {
		switch {
		case name.String() == "" || pools.Get(name.Text) != nil || pools != nil && !pools.Is(doc.Map):
		case len(pools.Keys()) == 0:
			c.refuse(name, "no pool is named %.80q; describe it under the top-level key pools", name.Text)
		default:
			c.refuse(name, "no pool is named %.80q%s", name.Text, diag.Suggest(name.Text, pools.Keys()))
		}
	}
	for name, pool := range pools.Fields() {
		if _, isNode := c.named[name]; isNode {
			c.refuseKey(pool, "a node has this name too, so --nodes could not tell them apart; rename the pool")
		} else if slices.Contains(allRoles(), name) {
			c.refuseKey(pool, "this is the name of a role, so groups could not tell them apart; rename the pool")
		}
		c.checkMetadata(pool)
		c.checkConntrack(pool)
		c.checkPoolServices(name, pool)
	}
}

// checkHostServices holds the checks of all that a pool can change.
func (c checker) checkHostServices() {
	c.checkRemovableNames(c.service(), "sysctl.*.nodes[]", "modprobe.*[].nodes[]")
	c.checkContainerd()
	c.checkCredentials()
	c.checkSysctls()
	c.checkModules()
	c.checkKubeletAddress()
	c.checkPackages()
	c.checkHooks()
}

// checkPoolServices repeats checkHostServices on what the pool's nodes get.
func (c checker) checkPoolServices(name string, pool *doc.Node) {
	whole, earlier := c.root, slices.Clip(c.problems)
	c.root, c.problems = c.pools[name], nil
	c.cluster, c.pool = c.cluster.For(inventory.Node{Pool: name}), name
	c.checkHostServices()
	found := c.problems
	c.root, c.problems = whole, earlier
	for _, problem := range found {
		if slices.Contains(earlier, problem) {
			continue
		}
		// A value of the cluster's that is wrong only together with the pool's is the pool's problem.
		if !strings.HasPrefix(problem.Path, pool.Path()+".") {
			line := doc.Position{File: problem.File, Line: problem.Line}.SeenFrom(pool.KeyAt)
			message := fmt.Sprintf("with this pool's settings, %s on %s: %s", problem.Path, line, problem.Message)
			problem = diagnostic(pool.KeyAt, pool.Path(), message, problem.Warning)
		}
		c.problems = append(c.problems, problem)
	}
}

// members returns the nodes whose settings are being checked. An empty pool has a worker that stands for later ones.
func (c checker) members() []inventory.Node {
	members := slices.DeleteFunc(slices.Clone(c.cluster.Nodes), func(node inventory.Node) bool {
		return node.Pool != c.pool
	})
	if len(members) == 0 && c.pool != "" {
		return []inventory.Node{{Pool: c.pool, Roles: []inventory.Role{inventory.Worker}}}
	}
	return members
}

func (c checker) checkRollout() {
	rollout, section := c.cluster.Rollout, c.root.Get("rollout")
	if rollout.DrainTimeout <= 0 {
		c.refuse(section.Get("drain_timeout"), "must be longer than zero")
	}
	if rollout.Canary == 0 && rollout.Soak > 0 && !c.invalid[section.Get("canary")] {
		c.warn(section.Get("soak"), "has no effect while canary is 0")
	}
	for i, gate := range rollout.Gates {
		n := section.Get("gates").Item(i)
		command, address := n.Get("command"), n.Get("http")
		switch parsed, err := url.Parse(gate.HTTP); {
		case command != nil && address != nil:
			c.refuseKey(address, "does not go with command; make it a gate of its own")
		case command == nil && address == nil && !c.invalid[n]:
			c.refuse(n, "needs either command or http")
		case err != nil || parsed.Hostname() == "": // the URL is not quoted, since it may hold a password
			c.refuse(address, "expected a URL such as https://example.com/healthz; "+
				"in a password, signs such as @ / ? # %% need the filter url_quote")
		}
		if gate.Timeout <= 0 {
			c.refuse(n.Get("timeout"), "must be longer than zero")
		}
		c.checkCommand(command)
		c.checkNodeNames(n, "nodes[]")
	}
}
