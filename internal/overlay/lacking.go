package overlay

import (
	"maps"
	"slices"
)

// Lacking returns the dotted path of each value of a document that another has not, or has otherwise.
// Items of a list that have a name are matched by it. An empty value that the other leaves out does not count.
func Lacking(document, other Document) []string {
	var paths []string
	for _, key := range slices.Sorted(maps.Keys(document)) {
		value, theirs := byName(document[key]), byName(other[key])
		child, isMap := value.(Document)
		switch {
		case isMap:
			theirChild, _ := theirs.(Document)
			for _, path := range Lacking(child, theirChild) {
				paths = append(paths, key+"."+path)
			}
		case theirs == nil && value != false && (isZero(value) || equivalent(value, "0s")):
		case !equivalent(value, theirs):
			paths = append(paths, key)
		}
	}
	return paths
}

// byName turns a list whose items have distinct names into a mapping, and returns any other value as it is.
func byName(value any) any {
	list, _ := value.([]any)
	named := Document{}
	for _, item := range list {
		if fields, _ := item.(Document); Get[string](fields, "name") != "" {
			named[Get[string](fields, "name")] = item
		}
	}
	if len(list) == 0 || len(named) < len(list) {
		return value
	}
	return named
}
