package enrichment

import (
	"net/netip"
	"slices"
	"strings"

	"installer/internal/doc"
	"installer/internal/inventory"
	"installer/internal/kubeadmconfig"
	"installer/schema"
)

func (e *enricher) nodes() []*doc.Node { return e.root.Get("nodes").List() }

func (e *enricher) vips() []*doc.Node { return e.items(e.root.Get("vrrp_ips")) }

func (e *enricher) service(keys ...string) *doc.Node { return e.root.Get("services").Get(keys...) }

func (e *enricher) plugin(keys ...string) *doc.Node { return e.root.Get("plugins").Get(keys...) }

func (e *enricher) extraArgs(c kubeadmconfig.Component) *doc.Node {
	return e.service("kubeadm").Get(c.Path...).Get("extraArgs")
}

func (e *enricher) serverFlags() *doc.Node { return e.service("kubeadm", "apiServer", "extraArgs") }

func schemaRule(keys ...string) schema.Rule {
	rule := schema.Root()
	for _, key := range keys {
		rule = rule.Key(key)
	}
	return rule
}

// text returns a scalar's rendered text, or "" if it is absent or unusable.
func (e *enricher) text(n *doc.Node) string {
	e.render(n)
	if _, unrendered := e.pending[n]; unrendered || e.refused[n] {
		return ""
	}
	return n.String()
}

func (e *enricher) flag(n *doc.Node) bool {
	value, _ := doc.ParseBool(e.text(n))
	return value
}

func (e *enricher) number(n *doc.Node) int {
	e.render(n)
	value, _ := n.Value().(int)
	return value
}

// address returns the IP address that a value holds, or the zero address.
func (e *enricher) address(n *doc.Node) netip.Addr {
	address, _ := netip.ParseAddr(e.text(n))
	return address
}

// items returns a list's items, having dropped those that render as nothing.
func (e *enricher) items(list *doc.Node) []*doc.Node {
	dropItems(list, e.rendersBlank)
	return list.List()
}

// dropItems keeps the merge marker at its place among the rest.
func dropItems(list *doc.Node, gone func(*doc.Node) bool) {
	if slices.ContainsFunc(list.List(), gone) {
		for _, item := range list.Items[:min(list.MergeAt, len(list.Items))] {
			if gone(item) {
				list.MergeAt--
			}
		}
		list.Items = slices.DeleteFunc(slices.Clone(list.Items), gone)
	}
}

func (e *enricher) texts(list *doc.Node) []string {
	var texts []string
	for _, item := range e.items(list) {
		texts = append(texts, e.text(item))
	}
	return texts
}

func (e *enricher) rendersBlank(n *doc.Node) bool {
	if n.Short != nil {
		n = n.Short
	}
	if slices.Contains(e.chain, n) {
		return false
	}
	e.render(n)
	return n.Template != "" && strings.TrimSpace(n.Text) == ""
}

func (e *enricher) hasRole(node *doc.Node, roles ...inventory.Role) bool {
	has := e.texts(node.Get("roles"))
	return slices.ContainsFunc(roles, func(role inventory.Role) bool { return slices.Contains(has, string(role)) })
}

func (e *enricher) withRole(roles ...inventory.Role) []*doc.Node {
	return slices.DeleteFunc(slices.Clone(e.nodes()), func(node *doc.Node) bool { return !e.hasRole(node, roles...) })
}
