package jinja

import (
	"encoding/base64"
	"errors"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/nikolalohinski/gonja/v2/exec"

	"installer/internal/doc"
)

var versionNumbers = regexp.MustCompile(`^(v?(\d+))\.(\d+)(?:\.(\d+))?`)

func filters() map[string]exec.FilterFunction {
	return map[string]exec.FilterFunction{
		"isipv4":       onText(func(text string) (any, error) { return address(text).Is4(), nil }),
		"isipv6":       onText(func(text string) (any, error) { return address(text).Is6(), nil }),
		"majorversion": onVersion(func(parts []string) any { return parts[1] }),
		"minorversion": onVersion(func(parts []string) any { return parts[1] + "." + parts[3] }),
		"versionkey": onVersion(func(parts []string) any {
			var key versionKey
			for _, part := range parts[2:] {
				if number, err := strconv.Atoi(part); err == nil {
					key = append(key, number)
				}
			}
			return key
		}),
		orderedFilter: filter(func(in *exec.Value) (any, error) {
			var key versionKey
			for i := range in.Len() {
				key = append(key, in.Index(i).Integer())
			}
			return key, nil
		}),
		"b64encode": onText(func(text string) (any, error) { return base64.StdEncoding.EncodeToString([]byte(text)), nil }),
		"b64decode": onText(func(text string) (any, error) {
			data, err := base64.StdEncoding.DecodeString(text)
			return string(data), err
		}),
		"url_quote": onText(func(text string) (any, error) { return url.QueryEscape(text), nil }),
		"is_true":   onTruth(true),
		"is_false":  onTruth(false),
		"toyaml": filter(func(in *exec.Value) (any, error) {
			text, err := doc.New(in.ToGoSimpleType(false), "").YAML()
			return string(text), err
		}),
	}
}

// versionKey is a version's numbers. The library orders lists by Int, and takes those without it for equal.
type versionKey []int

func (k versionKey) Int() (rank int) {
	for i := range 3 {
		if rank *= 100_000; i < len(k) {
			rank += k[i] + 1 // a missing number is less than 0
		}
	}
	return rank
}

func filter(convert func(*exec.Value) (any, error)) exec.FilterFunction {
	return func(_ *exec.Evaluator, in *exec.Value, _ *exec.VarArgs) *exec.Value {
		if in.IsError() {
			return in
		}
		out, err := convert(in)
		if err != nil {
			return exec.AsValue(err)
		}
		return exec.AsValue(out)
	}
}

func onText(convert func(string) (any, error)) exec.FilterFunction {
	return filter(func(in *exec.Value) (any, error) { return convert(in.String()) })
}

func onVersion(convert func(parts []string) any) exec.FilterFunction {
	return onText(func(text string) (any, error) {
		if parts := versionNumbers.FindStringSubmatch(text); parts != nil {
			return convert(parts), nil
		}
		return nil, errors.New("the value is not a version such as v1.31.4")
	})
}

func onTruth(want bool) exec.FilterFunction {
	return onText(func(text string) (any, error) {
		if value, ok := doc.ParseBool(strings.TrimSpace(text)); ok {
			return value == want, nil
		}
		return nil, errors.New("the value is neither true nor false")
	})
}

// address reads an IP address, with or without a prefix length.
func address(text string) netip.Addr {
	text, _, _ = strings.Cut(text, "/")
	parsed, _ := netip.ParseAddr(text)
	return parsed
}

// roleTests returns has_role and has_roles, which hold if the node has any of the roles.
func roleTests() map[string]exec.TestFunction {
	test := func(_ *exec.Context, node *exec.Value, arguments *exec.VarArgs) (bool, error) {
		roles, found := node.GetItem("roles")
		if !found || len(arguments.Args) != 1 {
			return false, errors.New("it tests a node, and takes a role or a list of roles")
		}
		wanted, several := arguments.First().ToGoSimpleType(false).([]any)
		if !several {
			wanted = []any{arguments.First().String()}
		}
		return slices.ContainsFunc(wanted, func(role any) bool { return roles.Contains(exec.AsValue(role)) }), nil
	}
	return map[string]exec.TestFunction{"has_role": test, "has_roles": test}
}
