package inventory

import "strings"

// Lacks reports whether one of the sections, or a value in one, is left out. The user has not removed such a value.
func (c *Cluster) Lacks(sections ...string) bool {
	within := func(inner, outer string) bool {
		rest, found := strings.CutPrefix(inner, outer)
		return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
	}
	for _, path := range c.LeftOut {
		for _, section := range sections {
			if within(path, section) || within(section, path) {
				return true
			}
		}
	}
	return false
}
