package jinja

import (
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// Python's whole numbers have no bounds. Ours have 64 bits, and fail where they would differ.
func failTooLarge() { fail("a number is too large") }

func finite(value float64) float64 {
	if math.IsInf(value, 0) || math.IsNaN(value) {
		failTooLarge()
	}
	return value
}

// fraction returns a number as a float64 of exactly its value.
func fraction(value any) float64 {
	whole, ok := number(value).(int)
	if !ok {
		return value.(float64)
	}
	if whole > 1<<53 || whole < -1<<53 {
		failTooLarge()
	}
	return float64(whole)
}

func truncate(value float64) int {
	if math.Abs(value) >= 1<<63 {
		failTooLarge()
	}
	return int(value)
}

// arithmetic takes ints and float64s.
func arithmetic(operator string, a, b any) any {
	if (operator == "/" || operator == "//" || operator == "%") && !truth(b) {
		fail("division by zero")
	}
	if operator == "**" {
		return power(a, b)
	}
	if is[int](a) && is[int](b) && operator != "/" {
		return wholeArithmetic(operator, integer(a), integer(b))
	}
	x, y := fraction(a), fraction(b)
	switch operator {
	case "+":
		return finite(x + y)
	case "-":
		return finite(x - y)
	case "*":
		return finite(x * y)
	case "/":
		return finite(x / y)
	}
	// The remainder has the divisor's sign, and the quotient is the one that goes with it.
	rest := math.Mod(x, y)
	quotient := (x - rest) / y
	if rest != 0 && (rest < 0) != (y < 0) {
		rest, quotient = rest+y, quotient-1
	}
	if operator == "%" {
		return math.Copysign(rest, y)
	}
	whole := math.Floor(finite(quotient))
	if quotient-whole > 0.5 {
		whole++
	}
	return math.Copysign(whole, x/y)
}

func wholeArithmetic(operator string, a, b int) (result int) {
	var overflows bool
	switch operator {
	case "+":
		result = a + b
		overflows = (result > a) != (b > 0)
	case "-":
		result = a - b
		overflows = (result < a) != (b > 0)
	case "*":
		result = a * b
		overflows = a != 0 && result/a != b
	default:
		quotient, rest := a/b, a%b
		if rest != 0 && (rest < 0) != (b < 0) {
			quotient, rest = quotient-1, rest+b
		}
		if result = quotient; operator == "%" {
			result = rest
		}
	}
	if overflows || result == math.MinInt {
		failTooLarge()
	}
	return result
}

// power works exactly, since math.Pow can differ from Python's in the last digit.
func power(base, exponent any) any {
	x, y := fraction(base), fraction(exponent)
	switch {
	case math.Signbit(x): // Jinja2 reads -2 ** 2 as 4, but -2 ** n as -(2 ** n)
		fail("** takes no negative base")
	case y == 0.5:
		return math.Sqrt(x)
	case y != math.Trunc(y) || math.Abs(y) > 64:
		fail("** takes a whole exponent up to 64, or 0.5")
	case x == 0 && y < 0:
		fail("division by zero")
	case x != 0 && math.Abs(y*math.Log2(x)) > 1000:
		failTooLarge()
	}
	exact, times := new(big.Rat).SetFloat64(x), big.NewInt(int64(math.Abs(y)))
	above, below := new(big.Int).Exp(exact.Num(), times, nil), new(big.Int).Exp(exact.Denom(), times, nil)
	if y < 0 {
		above, below = below, above
	} else if is[int](base) && is[int](exponent) {
		if !above.IsInt64() {
			failTooLarge()
		}
		return int(above.Int64())
	}
	quotient := new(big.Float).SetPrec(53).Quo(new(big.Float).SetInt(above), new(big.Float).SetInt(below))
	result, _ := quotient.Float64()
	return result
}

// numberText prints an int or a float64 as Python does.
func numberText(value any) string {
	exact, ok := value.(float64)
	if !ok {
		return strconv.Itoa(integer(value))
	}
	if size := math.Abs(exact); size != 0 && (size < 1e-4 || size >= 1e16) {
		return strconv.FormatFloat(exact, 'e', -1, 64)
	}
	text := strconv.FormatFloat(exact, 'f', -1, 64)
	if !strings.Contains(text, ".") {
		text += ".0"
	}
	return text
}

var (
	wholeText = regexp.MustCompile(`^([-+]?)(0[box]_?)?([0-9a-z]+(?:_[0-9a-z]+)*)$`)
	floatText = regexp.MustCompile(
		`^[-+]?(?:(?:` + digits + `\.?|(?:` + digits + `)?\.` + digits + `)(?:e[-+]?` + digits + `)?|inf|infinity|nan)$`)
)

// numeral prepares text for being read as a number.
func (r *run) numeral(text string) string {
	r.spend(4 + len(text))
	return strings.ToLower(strings.Trim(simple(text), " \t\n\v\f\r"))
}

func filterFloat(c *call, in any) any {
	fallback := c.bind("default", 0.0)[0]
	if isNumber(in) {
		return fraction(in)
	}
	text, _ := asText(defined(in))
	if text = c.numeral(text); !floatText.MatchString(text) {
		return fallback
	}
	value, _ := strconv.ParseFloat(strings.ReplaceAll(text, "_", ""), 64)
	if strings.HasSuffix(text, "nan") {
		failTooLarge()
	}
	return finite(value)
}

func filterInt(c *call, in any) any {
	args := c.bind("default base", 0, 10)
	if whole, ok := asInt(in); ok {
		return whole
	}
	text, _ := asText(in)
	base := integer(args[1])
	prefix, known := map[int]string{2: "0b", 8: "0o", 10: "", 16: "0x"}[base]
	if !known {
		fail("int takes the base 2, 8, 10 or 16")
	}
	if parts := wholeText.FindStringSubmatch(c.numeral(text)); parts != nil {
		c.spend(len(text) * len(text) / 100) // reading a long number takes quadratic time
		if prefix == "" || !strings.HasPrefix(parts[2], prefix) {
			parts[3] = parts[2] + parts[3]
		}
		if whole, ok := new(big.Int).SetString(parts[1]+strings.ReplaceAll(parts[3], "_", ""), base); ok {
			if whole.BitLen() > 63 {
				failTooLarge()
			}
			return int(whole.Int64())
		}
	}
	if value, ok := filterFloat(&call{run: c.run, args: []any{nil}}, in).(float64); ok {
		return truncate(value)
	}
	return args[0]
}

func filterRound(c *call, in any) any {
	args := c.bind("precision method", 0, "common")
	places := integer(args[0])
	if c.spend(10); places < 0 || places > 15 {
		fail("round takes a precision from 0 to 15")
	}
	if method := str(args[1]); method != "common" {
		round := map[string]func(float64) float64{"ceil": math.Ceil, "floor": math.Floor}[method]
		if round == nil {
			fail("round's method is common, ceil or floor")
		}
		scale := int(math.Pow10(places))
		return arithmetic("/", truncate(round(fraction(arithmetic("*", number(in), scale)))), scale)
	}
	if whole, ok := asInt(in); ok {
		return whole
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(fraction(in), 'f', places, 64), 64)
	return rounded
}

func filterAbs(c *call, in any) any {
	c.bind("")
	if whole, ok := asInt(in); ok {
		return max(whole, wholeArithmetic("-", 0, whole))
	}
	return math.Abs(fraction(in))
}
