package replica

import (
	"regexp"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/source"
)

// Usage is what a run of the original tests did.
type Usage interface {
	// Ran reports whether any line of a node ran.
	Ran(*Module, *source.Node) bool
	// Reaches reports whether the functions asked about ran from a line of a node.
	Reaches(*Module, *source.Node) bool
}

var (
	assertName = regexp.MustCompile(`^_?assert(_\w*|[A-Z]\w*)$`)
	// comparer names the assertions of unittest and of libraries that only look at their arguments.
	comparer = regexp.MustCompile(`^_?assert(_\w*|(Not)?(Almost|Count|Dict|List|Set|Tuple|Sequence|MultiLine)?Equals?|True|False|Is\w*|(Not)?(In|IsInstance|Regex|IsSubclass|HasAttr)|(Greater|Less)(Equal)?|(Not)?(Starts|Ends)With|(Not)?All(Close|Equal))$`)
	raises   = regexp.MustCompile(`^(raises|assertRaises(Regexp?)?|assert_raises(_regex)?)$`)
	warns    = regexp.MustCompile(`^(warns\w*|deprecated_call|assertWarns\w*)$`)
)

// Style says what more becomes of assertions, for tests that need it.
type Style struct {
	// Compare keeps comparisons, and ignores their results: the function asked about may be the __eq__ that they call.
	// It also keeps the expected values of the tests' own assertions, which may refuse an empty one.
	Compare bool
	// Forgive lets what is left of an assertion raise, as looking up a key that an edit renamed does,
	// and lets an expected exception be of another type.
	Forgive bool
}

// relaxer rewrites the assertions of one module.
type relaxer struct {
	*Module
	replica *Replica
	usage   Usage
	Style
	caught map[string]bool // the names that `with raises() as name` bound, and no longer does
}

// Relax rewrites the assertions of the functions that ran so that they claim nothing, and removes
// the expected values that only they used. An assertion leaves those of its operands that run code.
// Relax undoes any earlier call.
func (r *Replica) Relax(usage Usage, style Style) {
	r.usage, r.style = usage, style
	for _, m := range r.Modules {
		m.relaxes = nil
		clear(m.touched)
		for _, p := range m.moves {
			m.touch(p.Start, p.End)
		}
	}
	stale := r.noteUses(usage)
	for _, m := range r.Modules {
		x := &relaxer{Module: m, replica: r, usage: usage, Style: style}
		m.Walk(m.Tree, func(def *source.Node) bool {
			if IsDef(def) && usage.Ran(m, def) {
				x.caught = map[string]bool{}
				m.Walk(def, x.relax)
			}
			return !IsDef(def)
		})
	}
	stale.remove()
}

// Lend returns the lines of each of the first statements of another test, with their assertions
// relaxed as the replica's own are.
func (r *Replica) Lend(m *Module, stmts []*source.Node) (lines []string) {
	scratch := &Module{File: m.File, Name: m.Name, Tree: m.Tree, touched: make([]bool, len(m.Text))}
	x := &relaxer{Module: scratch, replica: r, usage: r.usage, Style: r.style, caught: map[string]bool{}}
	for _, stmt := range stmts {
		if scratch.Walk(stmt, x.relax); scratch.Gone(stmt) {
			lines = append(lines, "")
		} else {
			lines = append(lines, scratch.Copy(stmt))
		}
	}
	return lines
}

func (x *relaxer) relax(stmt *source.Node) bool {
	call := stmt.Child("value")
	switch name := Callee(call); {
	case stmt.Is("With"):
		for _, item := range stmt.List("items") {
			x.relaxRaises(item)
		}
		return true
	case stmt.Is("Assert"):
		x.reduce(stmt, x.operands(stmt.Child("test"), true))
	case !stmt.Is("Expr"):
		return true
	case raises.MatchString(name):
		x.relaxRaisesCall(stmt, call)
	case !assertName.MatchString(name) || strings.Contains(strings.ToLower(name), "warn") || x.works(name):
	case comparer.MatchString(name) && (!x.Compare || !x.usage.Reaches(x.Module, stmt)):
		var operands []*source.Node
		for _, argument := range call.Children[1:] {
			if argument.Is("keyword", "Starred") {
				argument = argument.Child("value")
			}
			if !strings.HasSuffix(argument.Parent.Attr("arg"), "msg") && !argument.Is("JoinedStr") {
				operands = append(operands, argument)
			}
		}
		x.reduce(stmt, x.running(operands))
	default:
		x.tolerate(stmt, call)
	}
	return false
}

// works reports whether an assertion of that name is the tests' own, and calls the functions asked about.
func (x *relaxer) works(name string) bool {
	return slices.ContainsFunc(x.replica.defs(name), func(def place) bool { return x.usage.Reaches(def.module, def.node) })
}

// operands returns what is to be kept of an asserted expression.
func (x *relaxer) operands(n *source.Node, top bool) []*source.Node {
	var parts []*source.Node
	switch {
	case n.Is("BoolOp") && n.Attr("op") == "And":
		for _, value := range n.Children {
			parts = append(parts, x.operands(value, top)...)
		}
		return parts
	case top && (x.Compare && x.usage.Reaches(x.Module, n) || isWatched(n) && !Has(n, "Call")) && !x.usesCaught(n):
		return []*source.Node{n}
	case n.Is("BoolOp") && len(x.running(n.Children[1:])) > 0 && !x.usesCaught(n): // Whether those run depends on the first.
		return []*source.Node{n}
	case n.Is("BoolOp") || n.Is("UnaryOp") && n.Attr("op") == "Not":
		for _, value := range n.Children {
			parts = append(parts, x.operands(value, false)...)
		}
		return parts
	case n.Is("Compare"):
		return x.running(n.Children)
	case Callee(n) == "isinstance":
		return x.running(n.List("args"))
	case top && Callee(n) == "all" && // any(), and an all() that is false, stop early.
		n.Child("args").Is("GeneratorExp", "ListComp") && !x.usesCaught(n):
		return []*source.Node{n.Child("args")}
	}
	return x.running([]*source.Node{n})
}

// running returns those of the values being compared that run code. Where some hold a call, the others are only what was expected.
func (x *relaxer) running(values []*source.Node) []*source.Node {
	var calls, others []*source.Node
	for _, n := range values {
		if name := Callee(n); name == "approx" || name == "len" && n.Child("args").Is("Name") && !x.usage.Reaches(x.Module, n) {
			n = n.Child("args")
		}
		switch {
		case n == nil || x.usesCaught(n):
		case Has(n, "Call", "Await", "Yield", "YieldFrom", "NamedExpr"):
			calls = append(calls, n)
		case len(calls)+len(others) == 0 && !n.Is("Name") && Has(n, "Name") && x.usage.Reaches(x.Module, n):
			others = append(others, n) // a property or an operator
		}
	}
	return append(others, calls...)
}

func (x *relaxer) usesCaught(root *source.Node) (uses bool) {
	root.Inspect(func(n *source.Node) bool {
		uses = uses || x.caught[n.Attr("id")]
		return !uses
	})
	return uses
}

// reduce makes a statement of each operand.
func (x *relaxer) reduce(stmt *source.Node, operands []*source.Node) {
	if len(operands) == 0 {
		x.remove(&x.relaxes, stmt)
		return
	}
	separator, glue := "; ", []string{""}
	if indent, first := x.Indent(stmt); first && x.Forgive {
		separator = "\n" + indent + "    "
		glue[0] = "with contextlib.suppress(Exception):" + separator
	} else if first {
		separator = "\n" + indent
	}
	var kept []*source.Node
	keep := func(before string, n *source.Node, after string) {
		glue[len(glue)-1] += before
		kept, glue = append(kept, n), append(glue, after)
	}
	for i, n := range operands {
		if i > 0 {
			glue[len(glue)-1] += separator
		}
		switch {
		case n.Is("GeneratorExp"):
			x.reduceAll(n)
			keep("list", n, "")
		case n.Is("ListComp"):
			x.reduceAll(n)
			keep("", n, "")
		case n.Is("Compare", "BoolOp"):
			keep("_true_or_false = (", n, ")")
		case n.Is("NamedExpr") || n.Line != n.EndLine && (!n.Is("Call") || n.Child("func").EndLine != n.Line):
			keep("(", n, ")")
		default:
			keep("", n, "")
		}
	}
	x.keepOnly(&x.relaxes, stmt, kept, glue)
}

// reduceAll takes the comparison out of the comprehension in all() or any().
func (x *relaxer) reduceAll(comprehension *source.Node) {
	item := comprehension.Child("elt")
	if !item.Is("Compare") {
		return
	}
	kept := x.operands(item, false)
	if len(kept) == 0 {
		kept = item.List("left")
	}
	glue := slices.Repeat([]string{", "}, len(kept)+1)
	glue[0], glue[len(kept)] = "", ""
	if len(kept) > 1 {
		glue[0], glue[len(kept)] = "(", ")"
	}
	x.keepOnly(&x.relaxes, item, kept, glue)
}

// tolerate lets an assertion that may do the work itself run and fail. Its second argument, if that is
// written out, is by custom what was expected.
func (x *relaxer) tolerate(stmt, call *source.Node) {
	indent, first := x.Indent(stmt)
	if !first {
		return
	}
	start, _ := x.Range(stmt)
	x.add(&x.relaxes, start, start, "with contextlib.suppress(AssertionError):\n"+indent+"    ")
	if args := call.List("args"); len(args) > 1 && !comparer.MatchString(Callee(call)) && !x.Compare {
		if IsString(args[1]) || Callee(args[1]) == "dedent" {
			x.put(&x.relaxes, args[1], `""`)
		}
	}
}

// relaxRaises turns `with raises(E)` into a block that may raise E or not. One whose exception is
// used by more than assertions stays: an edit that makes it false fails, and is discarded.
func (x *relaxer) relaxRaises(item *source.Node) {
	call, bound := item.Child("context_expr"), item.Child("optional_vars")
	if !raises.MatchString(Callee(call)) || call.Child("args") == nil || bound != nil && !x.onlyAsserted(bound) {
		return
	}
	start, end := x.Range(call)
	if bound != nil {
		x.caught[bound.Attr("id")] = true
		_, end = x.Range(bound)
	}
	x.add(&x.relaxes, start, end, x.suppressing(call.Child("args")))
	x.stillRead(call.Child("args"))
}

func (x *relaxer) suppressing(exception *source.Node) string {
	if x.Forgive && !strings.Contains("BaseException SystemExit KeyboardInterrupt GeneratorExit CancelledError", LastName(exception)) {
		return "contextlib.suppress(Exception)"
	}
	return "contextlib.suppress(" + x.Source(exception) + ")"
}

// stillRead keeps a node that a patch spells out again from counting as gone, and its names as stale.
func (x *relaxer) stillRead(n *source.Node) {
	start, end := x.Range(n)
	clear(x.touched[start:end])
}

// isWatched reports whether a node lies in a block that expects a warning, which any part of it may give.
func isWatched(n *source.Node) bool {
	for ; n != nil; n = n.Parent {
		if slices.ContainsFunc(n.List("items"), func(item *source.Node) bool { return warns.MatchString(Callee(item.Child("context_expr"))) }) {
			return true
		}
	}
	return false
}

func (x *relaxer) onlyAsserted(bound *source.Node) bool {
	only := bound.Is("Name")
	Owner(bound).Inspect(func(n *source.Node) bool {
		if n.Attr("id") == bound.Attr("id") && n.Attr("ctx") == "Load" {
			stmt := Statement(n)
			only = only && (stmt.Is("Assert") || stmt.Is("Expr") && comparer.MatchString(Callee(stmt.Child("value"))))
		}
		return only
	})
	return only
}

// relaxRaisesCall does so for raises(E, function, arguments...), and for the forms with a pattern after E.
func (x *relaxer) relaxRaisesCall(stmt, call *source.Node) {
	args, at := call.List("args"), 1
	if strings.Contains(strings.ToLower(Callee(call)), "regex") {
		at = 2
	}
	indent, first := x.Indent(stmt)
	if len(args) <= at || !first || !args[at].Is("Name", "Attribute", "Lambda") || args[at].Is("Lambda") && len(call.Children) > at+2 {
		return
	}
	header := "with " + x.suppressing(args[0]) + ":\n" + indent + "    "
	defer x.stillRead(args[0])
	if body := args[at].Child("body"); body != nil && body.Line == body.EndLine {
		x.keepOnly(&x.relaxes, stmt, []*source.Node{body}, []string{header, ""})
		return
	} else if body != nil {
		x.keepOnly(&x.relaxes, stmt, []*source.Node{body}, []string{header + "(", ")"})
		return
	}
	kept := call.Children[at+1:]
	glue := slices.Repeat([]string{", "}, len(kept)+1)
	glue[0], glue[len(kept)] = header, ")"
	if glue[1] = "("; len(kept) == 1 {
		glue[1] = "()"
	}
	x.keepOnly(&x.relaxes, stmt, kept, glue)
}
