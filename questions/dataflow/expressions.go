package dataflow

import (
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/source"
)

func (b *builder) all(nodes []*source.Node) []string {
	var texts []string
	for _, n := range nodes {
		if !n.Is("") {
			texts = append(texts, b.expr(n))
		}
	}
	return texts
}

// expr adds an expression whose value is wanted.
func (b *builder) expr(n *source.Node) string {
	if n == nil {
		return constant("None")
	}
	b.own(n.Line)
	switch n.Type {
	case "Name":
		return b.name(n)
	case "Constant":
		if n.Attr("kind") == "ellipsis" {
			return constant("...")
		}
		if value := n.Attr("value"); n.Attr("kind") != "complex" && value != "inf" && len(value) <= maxConstant {
			return constant(value)
		}
		return form("unknown")
	case "NamedExpr":
		value, hidden, from := b.expr(n.Child("value")), b.hidden, b.from
		b.hidden, b.from = nil, nil
		target := b.assign(n.Child("target"))
		b.hidden, b.from = hidden, from
		return form("assign", value, target)
	case "BoolOp", "Compare":
		if n.Is("Compare") && len(n.Children) == 2 {
			return b.strict(n)
		}
		yes, no, text := b.chain(n, false)
		b.at = b.join(append(yes, no...)...)
		return text
	case "IfExp":
		yes, no, test := b.test(n.Child("test"))
		b.at = b.join(yes...)
		body, end := b.expr(n.Child("body")), b.at
		b.at = b.join(no...)
		orelse := b.expr(n.Child("orelse"))
		b.at = b.join(end, b.at)
		return form("choose", test, body, orelse)
	case "ListComp", "SetComp", "DictComp":
		return b.comprehension(n)
	case "Lambda":
		return form("unknown", b.all(n.Outer())...)
	case "GeneratorExp":
		return form("opaque", b.all(n.Outer())...)
	}
	return b.strict(n)
}

func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (b *builder) name(n *source.Node) string {
	name := n.Attr("id")
	use := b.access(siteUse, name, n.Line)
	// Before Python 3.12 the tree can misplace a name inside an f-string of several lines.
	use.vague = !strings.Contains(b.a.fn.File.Line(n.Line), name) && b.a.inText(n)
	if !b.compiled && name != "__debug__" && !b.a.inText(n) {
		b.loads = append(b.loads, load{n.Line, b.at})
	}
	return form("name", b.variable(name))
}

// strict adds an expression that evaluates all its operands, from left to right.
func (b *builder) strict(n *source.Node) string {
	apply := func(operation string, operands ...string) string {
		return form("apply", append([]string{quote(operation)}, operands...)...)
	}
	switch n.Type {
	case "Dict":
		var parts []string
		values := n.List("values")
		for i, key := range n.List("keys")[:min(len(values), len(n.List("keys")))] {
			if key.Is("") {
				parts = append(parts, form("opaque", b.expr(values[i])))
			} else {
				parts = append(parts, b.expr(key), b.expr(values[i]))
			}
		}
		if len(parts) < 2*len(values) {
			return form("opaque", parts...)
		}
		return apply("mapping", parts...)
	case "Slice":
		return apply("span", b.expr(n.Child("lower")), b.expr(n.Child("upper")), b.expr(n.Child("step")))
	}
	operands := b.all(n.Children)
	starred := slices.ContainsFunc(n.Children, func(e *source.Node) bool { return e.Is("Starred") })
	switch n.Type {
	case "Attribute":
		b.own(n.EndLine)
		return apply("attribute", append(operands, constant(quote(b.a.fn.Mangle(n.Attr("attr")))))...)
	case "keyword":
		if n.Attr("arg") != "" {
			return form("unknown", operands...)
		}
	case "Subscript":
		return apply("item", operands...)
	case "Call":
		if n.Child("keywords") == nil && !starred {
			return apply("call", operands...)
		}
	case "Tuple":
		if !starred {
			return form("several", operands...)
		}
	case "List", "Set", "JoinedStr":
		if !starred {
			return apply(map[string]string{"List": "listed", "Set": "distinct", "JoinedStr": "joined"}[n.Type], operands...)
		}
	case "FormattedValue":
		return apply("formatted", append([]string{constant(n.Attr("conversion"))}, operands...)...)
	case "BinOp", "UnaryOp", "Compare":
		return apply("operate", append([]string{constant(quote(n.Attr("op") + n.Attr("ops")))}, operands...)...)
	}
	return form("opaque", operands...)
}

// test adds an expression whose truth is wanted, and returns the blocks in which it is true and false.
func (b *builder) test(n *source.Node) (yes, no []int, text string) {
	if n != nil {
		b.own(n.Line)
	}
	switch {
	case n.Is("BoolOp") || n.Is("Compare") && len(n.Children) > 2:
		return b.chain(n, true)
	case n.Is("UnaryOp") && n.Attr("op") == "Not":
		no, yes, text = b.test(n.Child("operand"))
		return yes, no, form("apply", quote("operate"), constant(quote("Not")), text)
	case n.Is("IfExp"):
		first, second, test := b.test(n.Child("test"))
		b.at = b.join(first...)
		yes, no, body := b.test(n.Child("body"))
		b.at = b.join(second...)
		moreYes, moreNo, orelse := b.test(n.Child("orelse"))
		return append(yes, moreYes...), append(no, moreNo...), form("choose", test, body, orelse)
	}
	text = b.expr(n)
	t, f, decision := b.decide()
	return []int{t}, []int{f}, form("test", number(decision), text)
}

// chain adds and, or, or a chained comparison. Unless tested, its last operand's truth is not taken,
// and that operand's end is among both results.
func (b *builder) chain(n *source.Node, tested bool) (yes, no []int, text string) {
	isOr, operands, ops := n.Attr("op") == "Or", n.Children, n.Attrs("ops")
	var parts []string
	if n.Is("Compare") {
		parts, operands = []string{b.expr(operands[0])}, operands[1:]
	}
	var left []int // where it has ended early
	for i, operand := range operands {
		last := i == len(operands)-1
		switch {
		case n.Is("Compare"):
			right := b.expr(operand)
			t, f, decision := b.decide()
			yes, no, text = []int{t}, []int{f}, tuple(quote(strings.Join(ops[min(i, len(ops)):min(i+1, len(ops))], "")), right, number(decision))
		case last && !tested:
			text = b.expr(operand)
			yes, no = []int{b.at}, nil
		default:
			yes, no, text = b.test(operand)
		}
		if parts = append(parts, text); last {
			break
		}
		if isOr {
			yes, no = no, yes
		}
		b.at, left = b.join(yes...), append(left, no...)
	}
	switch {
	case n.Is("Compare"):
		return yes, append(no, left...), form("compare", parts...)
	case isOr:
		return append(yes, left...), no, form("either", parts...)
	}
	return yes, append(no, left...), form("both", parts...)
}

// comprehension adds one pass of a comprehension, which stands for any of them.
func (b *builder) comprehension(n *source.Node) string {
	outer, hidden, own := b.loop, b.hidden, n == b.a.fn.Node()
	iterable := form("opaque")
	if !own {
		iterable = b.expr(n.Child("generators").Child("iter"))
		b.hidden = slices.Concat(hidden, n.Targets())
	}
	b.at = b.join(b.at)
	if outer == 0 {
		b.loop = b.at
	}
	var clauses, bound []string
	var ends []int
	for i, clause := range n.List("generators") {
		if i > 0 {
			iterable = b.expr(clause.Child("iter"))
		}
		if clause.Attr("is_async") == "1" {
			iterable = form("opaque", iterable)
		}
		pass, not, decision := b.decide()
		b.at, ends = pass, append(ends, not)
		b.loops = append(b.loops, loop{clause: clause, pass: pass, not: not, once: i == 0 && outer == 0})
		parts := []string{number(decision), iterable, b.assign(clause.Child("target"))}
		for _, filter := range clause.List("ifs") {
			yes, no, text := b.test(filter)
			b.at, ends, parts = b.join(yes...), append(ends, no...), append(parts, text)
		}
		clauses = append(clauses, tuple(parts...))
	}
	for i, l := range b.loops {
		if last := n.List("generators"); len(last) > 0 && l.clause == last[len(last)-1] {
			b.loops[i].element = b.at
		}
	}
	element := form("several", b.all(slices.Concat(n.List("elt"), n.List("key"), n.List("value")))...)
	n.Inspect(func(inner *source.Node) bool {
		if inner.Is("NamedExpr") {
			bound = append(bound, b.variable(inner.Child("target").Attr("id")))
		}
		return true
	})
	b.loop, b.hidden = outer, hidden
	b.at = b.join(append(ends, b.at)...)
	return form("comprehension", quote(n.Type), tuple(bound...), element, tuple(clauses...))
}
