package engine

import (
	"fmt"
	"slices"
	"strings"
)

// Validate finds what would keep a graph from running.
func (g *Graph) Validate() error {
	_, err := g.sorted()
	return err
}

// sorted validates the graph, and returns its steps in the order they were added,
// except that a step comes after all that it waits for.
func (g *Graph) sorted() ([]*Step, error) {
	const (
		unseen = iota + 1
		open
		closed
	)
	state := make(map[*Step]int, len(g.Steps))
	names := make(map[[2]string]bool, len(g.Steps))
	for _, step := range g.Steps {
		name := [2]string{step.Name, step.Host}
		if names[name] {
			return nil, fmt.Errorf("step %s is in the graph twice", step.label())
		}
		names[name], state[step] = true, unseen
		for _, limit := range step.Limits {
			if limit != nil && limit.Size < 1 {
				return nil, fmt.Errorf("step %s can never start: limit %q has size %d", step.label(), limit.Name, limit.Size)
			}
		}
	}

	var order, path []*Step
	var visit func(*Step) error
	visit = func(step *Step) error {
		switch state[step] {
		case closed:
			return nil
		case open:
			var labels []string
			for _, member := range append(path[slices.Index(path, step):], step) {
				labels = append(labels, member.label())
			}
			return fmt.Errorf("steps wait for each other in a cycle: %s", strings.Join(labels, " -> "))
		case 0:
			return fmt.Errorf("step %s waits for %s, which is not in the graph", path[len(path)-1].label(), step.label())
		}
		state[step], path = open, append(path, step)
		for _, earlier := range slices.Concat(step.Needs, step.After) {
			if earlier == nil {
				continue
			}
			if err := visit(earlier); err != nil {
				return err
			}
		}
		state[step], path = closed, path[:len(path)-1]
		order = append(order, step)
		return nil
	}
	for _, step := range g.Steps {
		if err := visit(step); err != nil {
			return nil, err
		}
	}
	return order, nil
}

func (s *Step) label() string {
	if s.Host == "" {
		return fmt.Sprintf("%q", s.Name)
	}
	return fmt.Sprintf("%q on %s", s.Name, s.Host)
}
