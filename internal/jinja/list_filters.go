package jinja

import (
	"slices"
	"strconv"
	"strings"
)

// getter returns the function that follows an attribute such as labels.zone or roles.0 from an item.
func (c *call) getter(attribute, fallback any) func(any) any {
	var keys []any
	if path, ok := asText(attribute); ok {
		c.spend(len(path))
		for part := range strings.SplitSeq(simple(path), ".") {
			if index, err := strconv.ParseUint(part, 10, 31); err == nil {
				keys = append(keys, int(index))
			} else {
				keys = append(keys, part)
			}
		}
	} else if attribute != nil {
		keys = []any{attribute}
	}
	missing := &undefined{what: "an item's attribute in " + c.source}
	return func(item any) any {
		for _, key := range keys {
			c.spend(1)
			if unset, ok := item.(*undefined); !ok || unset == omitted {
				if item, ok = c.item(item, key); !ok {
					item = missing
				}
				c.weigh(item)
			}
			if is[*undefined](item) && fallback != nil {
				item = fallback
			}
		}
		return item
	}
}

// folding adds to a getter that texts are compared in lower case, unless the case is to count.
func (c *call) folding(caseSensitive any, get func(any) any) func(any) any {
	if truth(caseSensitive) {
		return get
	}
	return func(item any) any {
		item = get(item)
		if text, ok := asText(item); ok {
			return c.lower(text)
		}
		return item
	}
}

// sorted is stable in both directions, as Python's is.
func (c *call) sorted(items []any, key func(any) any, reverse bool) []any {
	type keyed struct {
		key, item any
		place     int
	}
	all := make([]keyed, len(items))
	for i, item := range items {
		all[i] = keyed{key(item), item, i}
	}
	slices.SortFunc(all, func(a, b keyed) int {
		order := c.compare(a.key, b.key)
		if order == 0 {
			return a.place - b.place
		} else if reverse {
			return -order
		}
		return order
	})
	for i := range all {
		items[i] = all[i].item
	}
	return items
}

func filterSort(c *call, in any) any {
	args := c.bind("reverse case_sensitive attribute", false, false, nil)
	getters := []func(any) any{c.folding(args[1], c.getter(args[2], nil))}
	if attributes, ok := asText(args[2]); ok {
		getters = nil
		for attribute := range strings.SplitSeq(attributes, ",") {
			c.spend(10)
			getters = append(getters, c.folding(args[1], c.getter(attribute, nil)))
		}
	}
	return c.newList(plainKind, c.sorted(c.items(in), func(item any) any {
		key := c.newList(plainKind, make([]any, len(getters)))
		for i, get := range getters {
			key.items[i] = get(item)
		}
		return key
	}, integer(args[0]) != 0))
}

func filterDictSort(c *call, in any) any {
	args := c.bind("case_sensitive by reverse", false, "key", false)
	by := slices.Index([]string{"key", "value"}, str(args[1]))
	if by < 0 {
		fail("dictsort sorts by key or by value")
	}
	key := c.folding(args[0], c.getter(by, nil))
	return c.newList(plainKind, c.sorted(c.pairs(mapping(in)).items, key, integer(args[2]) != 0))
}

func filterGroupBy(c *call, in any) any {
	args := c.bind("attribute default case_sensitive", nil, false)
	get := c.getter(args[0], args[1])
	key, groups := c.folding(args[2], get), c.newList(plainKind, nil)
	var members *List
	for _, item := range c.sorted(c.items(in), key, false) {
		if members == nil || !c.equal(key(members.items[0]), key(item)) {
			members = c.newList(plainKind, nil)
			group := c.pair(get(item), members)
			group.group, groups.items = true, append(groups.items, group)
		}
		members.items = append(members.items, item)
	}
	return groups
}

func extreme(sign int) filter {
	return func(c *call, in any) any {
		args := c.bind("case_sensitive attribute", false, nil)
		key, items := c.folding(args[0], c.getter(args[1], nil)), c.items(in)
		if len(items) == 0 {
			return &undefined{what: "the " + c.name + " of no items"}
		}
		best, bestKey := items[0], key(items[0])
		for _, item := range items[1:] {
			if itemKey := key(item); c.compare(itemKey, bestKey)*sign > 0 {
				best, bestKey = item, itemKey
			}
		}
		return best
	}
}

func filterSum(c *call, in any) any {
	args := c.bind("attribute start", nil, 0)
	get, total := c.getter(args[0], nil), args[1]
	if _, ok := asText(total); ok {
		fail("sum does not take texts; use join")
	}
	for _, item := range c.items(in) {
		total = c.operate("+", total, get(item))
	}
	return total
}

func filterJoin(c *call, in any) any {
	args := c.bind("d attribute", "", nil)
	get := c.getter(args[1], nil)
	return c.joinTexts(c.items(in), c.text(args[0]), func(item any) string { return c.text(get(item)) })
}

func filterFirst(c *call, in any) any {
	c.bind("")
	if item, ok := c.iterate(in).next(); ok {
		return item
	}
	return &undefined{what: "the " + c.name + " item of an empty list", falsy: true}
}

func filterLast(c *call, in any) any {
	length(in) // a generator has no last item
	return like(in, filterFirst(c, filterReverse(c, in)))
}

func filterReverse(c *call, in any) any {
	c.bind("")
	if text, ok := asText(in); ok {
		return like(in, reversed(text))
	}
	list := c.newList(plainKind, c.items(in))
	if slices.Reverse(list.items); is[*generator](in) {
		return list
	}
	return c.iterate(list)
}

// transform returns a generator of the items that each keeps, as it changes them.
func (c *call) transform(in any, each func(item any) (result any, keep bool)) *generator {
	items := c.iterate(in)
	return c.generate(func() (any, bool) {
		for {
			item, ok := items.next()
			if !ok {
				return nil, false
			}
			if result, keep := each(item); keep {
				return result, true
			}
		}
	})
}

// orEmpty is for map and select, which take none for a list with no items.
func orEmpty(in any) any {
	if !truth(defined(in)) {
		return &List{}
	}
	return in
}

func filterMap(c *call, in any) any {
	var change func(any) any
	if len(c.args) > 0 {
		change = c.inner(0).filter
	} else {
		args := c.bind("attribute default", nil)
		change = c.getter(args[0], args[1])
	}
	return c.transform(orEmpty(in), func(item any) (any, bool) { return change(item), true })
}

func selecting(wanted, byAttribute bool) filter {
	return func(c *call, in any) any {
		get, passes, next := c.getter(nil, nil), truth, 0
		if byAttribute && len(c.args) == 0 {
			fail("%s needs an attribute's name", c.name)
		} else if byAttribute {
			get, next = c.getter(c.args[0], nil), 1
		}
		if len(c.args) > next {
			passes = c.inner(next).test
		}
		return c.transform(orEmpty(in), func(item any) (any, bool) { return item, passes(get(item)) == wanted })
	}
}

func filterUnique(c *call, in any) any {
	args := c.bind("case_sensitive attribute", false, nil)
	key, seen := c.folding(args[0], c.getter(args[1], nil)), c.newMap()
	return c.transform(in, func(item any) (any, bool) {
		before := len(seen.keys)
		c.put(seen, key(item), nil)
		return item, len(seen.keys) > before
	})
}

// parts reads the arguments of batch and slice.
func (c *call) parts(parameters string) (count int, fill any) {
	args := c.bind(parameters, nil)
	if count = integer(args[0]); count < 1 {
		fail("%s takes a number above 0", c.name)
	}
	c.spend(count)
	return count, args[1]
}

func filterBatch(c *call, in any) any {
	count, fill := c.parts("linecount fill_with")
	var batches []any
	for batch := range slices.Chunk(c.items(in), count) {
		for fill != nil && len(batch) < count {
			batch = append(batch, fill)
		}
		batches = append(batches, c.newList(plainKind, batch))
	}
	return c.iterate(&List{items: batches})
}

func filterSlice(c *call, in any) any {
	count, fill := c.parts("slices fill_with")
	var columns []any
	items := c.items(in)
	for i, each, longer := 0, len(items)/count, len(items)%count; i < count; i++ {
		take := each + integer(i < longer)
		column := slices.Clone(items[:take])
		if items = items[take:]; fill != nil && i >= longer {
			column = append(column, fill)
		}
		columns = append(columns, c.newList(plainKind, column))
	}
	return c.iterate(&List{items: columns})
}
