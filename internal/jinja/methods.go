package jinja

import "slices"

// changing guards a change to a list or a map.
func (c *call) changing(frozen bool) {
	if frozen {
		fail("%s cannot change the inventory; use it on a copy()", c.name)
	}
	c.stored = c.stored || c.secret
}

var listMethods = map[string]func(*call, *List) any{
	"append": func(c *call, l *List) any {
		c.changing(l.frozen)
		l.items = append(l.items, c.positional("item")[0])
		return nil
	},
	"extend": func(c *call, l *List) any {
		items := c.items(c.positional("items")[0])
		c.changing(l.frozen)
		l.items = append(l.items, items...)
		return nil
	},
	"pop": func(c *call, l *List) any {
		c.changing(l.frozen)
		at, ok := position(c.positional("index", -1)[0], len(l.items))
		if !ok {
			fail("pop finds no such item")
		}
		c.spend(len(l.items) - at)
		item := l.items[at]
		l.items = slices.Delete(l.items, at, at+1)
		return item
	},
	"reverse": func(c *call, l *List) any {
		c.bind("")
		c.changing(l.frozen)
		c.spend(len(l.items))
		slices.Reverse(l.items)
		return nil
	},
	"copy": bare(func(c *call, l *List) any { return c.newList(plainKind, c.items(l)) }),
	"count": func(c *call, l *List) any {
		wanted := c.positional("item")[0]
		return len(slices.DeleteFunc(c.items(l), func(item any) bool { return !c.equal(item, wanted) }))
	},
	"index": func(c *call, l *List) any {
		wanted := c.positional("item")[0]
		at := slices.IndexFunc(l.items, func(item any) bool { return c.equal(item, wanted) })
		if at < 0 {
			fail("index finds no such item")
		}
		return at
	},
}

var mapMethods = map[string]func(*call, *Map) any{
	"keys":   bare(func(c *call, m *Map) any { return c.keys(m) }),
	"values": bare(func(c *call, m *Map) any { return c.view(m, func(key any) any { return c.at(m, key) }) }),
	"items":  bare(func(c *call, m *Map) any { return c.pairs(m) }),
	"get": func(c *call, m *Map) any {
		args := c.positional("key default", nil)
		if value, found := c.get(m, args[0]); found {
			return value
		}
		return args[1]
	},
	"copy": bare(func(c *call, m *Map) any { return c.merge(c.newMap(), m) }),
	"update": func(c *call, m *Map) any {
		c.changing(m.frozen)
		c.update(m)
		return nil
	},
	"setdefault": func(c *call, m *Map) any {
		args := c.positional("key default", nil)
		if _, found := c.get(m, args[0]); !found {
			c.changing(m.frozen)
			c.put(m, args[0], args[1])
		}
		return c.at(m, args[0])
	},
	"pop": func(c *call, m *Map) any {
		args := c.positional("key default", nil)
		value, found := c.get(m, args[0])
		if !found && len(c.args) == 1 {
			fail("pop finds no such key")
		} else if !found {
			return args[1]
		}
		c.changing(m.frozen)
		delete(m.values, c.hash(args[0]))
		m.keys = slices.DeleteFunc(m.keys, func(key any) bool { return c.equal(key, args[0]) })
		m.changes++
		return value
	},
}

// merge leaves Watched values as they are, since copying one is no use of it.
func (r *run) merge(into, from *Map) *Map {
	for _, key := range from.keys {
		r.put(into, key, from.values[r.hash(key)])
	}
	return into
}

// update adds a call's arguments to a map: another map or a list of pairs, and those with names.
func (c *call) update(m *Map) *Map {
	switch {
	case len(c.args) > 1:
		fail("%s takes one map, or values with names", c.name)
	case len(c.args) == 1 && is[*Map](c.args[0]):
		c.merge(m, mapping(c.args[0]))
	case len(c.args) == 1:
		for _, pair := range c.items(c.args[0]) {
			key, value := c.unpair(pair)
			c.put(m, key, value)
		}
	}
	for i, name := range c.names {
		c.put(m, name, c.named[i])
	}
	return m
}

func (r *run) unpair(pair any) (key, value any) {
	parts := r.items(pair)
	if len(parts) != 2 {
		fail("expected pairs of a key and a value")
	}
	return parts[0], parts[1]
}
