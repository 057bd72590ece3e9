package doc

import "slices"

// WriteMarker turns a list's merge marker back into an item, so that YAML prints it.
func (n *Node) WriteMarker() {
	if n.Merge {
		marker := New(map[string]any{"<<": "merge"}, "")
		marker.Parent = n
		n.Items, n.Merge = slices.Insert(n.Items, min(n.MergeAt, len(n.Items)), marker), false
	}
}
