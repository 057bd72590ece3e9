package jinja

import (
	"encoding/base64"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"installer/internal/doc"
)

// kubemarineFilters are those that KubeMarine adds to Jinja2.
var kubemarineFilters = map[string]filter{
	"isipv4":       converting(func(text string) any { return address(text).Is4() }),
	"isipv6":       converting(func(text string) any { return address(text).Is6() }),
	"majorversion": converting(func(text string) any { return version(text)[1] }),
	"minorversion": converting(func(text string) any { return version(text)[1] + "." + version(text)[3] }),
	"versionkey":   converting(versionKey),
	"b64encode":    converting(func(text string) any { return base64.StdEncoding.EncodeToString([]byte(text)) }),
	"b64decode":    converting(decodeBase64),
	"url_quote":    converting(func(text string) any { return url.QueryEscape(text) }),
	"is_true":      converting(func(text string) any { return parseBool(text) }),
	"is_false":     converting(func(text string) any { return !parseBool(text) }),
	"toyaml":       filterToYAML,
}

func converting(convert func(string) any) filter {
	return func(c *call, in any) any {
		c.bind("")
		text := c.text(defined(in))
		c.spend(8 + len(text)/2)
		return convert(text)
	}
}

// address reads an IP address, with or without a prefix length.
func address(text string) netip.Addr {
	text, _, _ = strings.Cut(text, "/")
	parsed, _ := netip.ParseAddr(text)
	return parsed
}

var versionNumbers = regexp.MustCompile(`^(v?(\d+))\.(\d+)(?:\.(\d+))?`)

func version(text string) []string {
	parts := versionNumbers.FindStringSubmatch(text)
	if parts == nil {
		fail("the value is not a version such as v1.31.4")
	}
	return parts
}

func versionKey(text string) any {
	key := &List{kind: tupleKind}
	for _, part := range version(text)[2:] {
		if number, err := strconv.Atoi(part); err == nil {
			key.items = append(key.items, number)
		}
	}
	return key
}

func decodeBase64(text string) any {
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		fail("the value is not base64")
	}
	return string(data)
}

func parseBool(text string) bool {
	value, ok := doc.ParseBool(strings.TrimSpace(text))
	if !ok {
		fail("the value is neither true nor false")
	}
	return value
}

func filterToYAML(c *call, in any) any {
	c.bind("")
	c.spend(200)
	text, err := doc.New(c.export(in), "").YAML()
	if err != nil {
		fail("the value cannot be written as YAML")
	}
	return string(text)
}

// export returns a value as Go's slices and maps. Each costs many steps, as the YAML encoder is slow and large.
func (r *run) export(value any) any {
	r.descend()
	defer func() { r.depth-- }()
	r.spend(50 + r.depth)
	switch value := value.(type) {
	case nil, bool, int, float64:
		return value
	case string, markup:
		r.spend(len(str(value))/2 + strings.Count(str(value), "\n")*r.depth)
		return str(value)
	case *Map:
		fields := map[string]any{}
		for _, key := range value.keys {
			fields[str(r.export(r.text(key)))] = r.export(r.at(value, key))
		}
		return fields
	case *List, *generator:
		items := append([]any{}, r.items(value)...)
		for i, item := range items {
			items[i] = r.export(item)
		}
		return items
	}
	failKind("a value to print", value)
	return nil
}

// hasRole holds if a node has a role, or any of a list of them.
func hasRole(c *call, node any) bool {
	wanted := c.positional("roles")
	if is[*List](wanted[0]) {
		wanted = c.items(wanted[0])
	}
	roles, found := c.item(node, "roles")
	if !found {
		fail("%s tests a node", c.name)
	}
	return slices.ContainsFunc(wanted, func(role any) bool { return c.contains(roles, str(role)) })
}
