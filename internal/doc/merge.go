package doc

import "slices"

// Over returns n laid over base, and changes neither: maps merge key by key, and any other value of n's wins.
// The result shares its values with both, and a merged map has n's place.
func (n *Node) Over(base *Node) *Node {
	if n == nil {
		return base
	}
	if !n.Is(Map) || !base.Is(Map) {
		return n
	}
	merged := n.Copy()
	for key, value := range base.Fields() {
		merged.Set(key, n.Get(key).Over(value))
	}
	return merged
}

// Inherit gives each list in n that has a merge marker the items that base has in the same place.
func (n *Node) Inherit(base *Node) {
	for key, value := range n.Fields() {
		value.Inherit(base.Get(key))
	}
	if n != nil && n.Merge {
		n.Items, n.Merge = slices.Insert(n.Items, min(n.MergeAt, len(n.Items)), base.List()...), false
	}
}
