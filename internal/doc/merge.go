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

// Absorb merges a later file's map into n. Maps merge key by key, and a null that is written out removes its key.
// Any other value replaces n's, except a list with a merge marker, which takes n's items at that place.
func (n *Node) Absorb(later *Node) {
	for key, value := range later.Fields() {
		present := n.Get(key)
		switch {
		case present != nil && value.Is(Null) && value.Text != "":
			n.Delete(key)
		case present != nil && value.Is(Null) && !present.IsScalar(): // a section with nothing below it
		case present.Is(Map) && value.Is(Map):
			present.Absorb(value)
		default:
			if present.Is(List) && value.Merge {
				value.extend(present)
			}
			value.Parent = n
			n.Set(key, value)
		}
	}
}

// extend puts an earlier list's items at n's marker. An item that has the name of one of them is merged into it.
func (n *Node) extend(earlier *Node) {
	named := map[string]*Node{}
	for _, item := range earlier.Items {
		named[item.Get("name").String()] = item
	}
	delete(named, "")
	added := func(items []*Node) []*Node {
		return slices.DeleteFunc(slices.Clone(items), func(item *Node) bool {
			name := item.Get("name").String()
			namesake := named[name]
			if namesake != nil {
				namesake.Absorb(item)
				delete(named, name) // a second one is a duplicate, and is reported as that
			}
			return namesake != nil
		})
	}
	before, after := added(n.Items[:n.MergeAt]), added(n.Items[n.MergeAt:])
	n.Items = slices.Concat(before, earlier.Items, after)
	n.Merge, n.MergeAt = earlier.Merge, len(before)+earlier.MergeAt
	for i, item := range n.Items {
		item.Parent, item.Index = n, i
	}
}
