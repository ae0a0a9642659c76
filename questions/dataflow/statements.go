package dataflow

import (
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/source"
)

// statement adds a simple statement or a header.
func (b *builder) statement(m *member) string {
	n := m.stmt.Node
	switch n.Type {
	case "Expr", "Return":
		return form("do", b.all(n.List("value"))...)
	case "Assign", "AnnAssign":
		parts := []string{b.expr(n.Child("value"))}
		for _, target := range slices.Concat(n.List("targets"), n.List("target")) {
			parts = append(parts, b.assign(target))
		}
		return form("assign", parts...)
	case "AugAssign":
		return b.augment(n)
	case "Delete":
		for _, target := range n.List("targets") {
			b.assign(target)
		}
	case "If", "While":
		yes, no, text := b.test(n.Child("test"))
		b.enter, b.skip = b.join(yes...), b.join(no...)
		return text
	case "Assert":
		yes, no, text := b.test(n.Child("test"))
		b.at = b.join(no...)
		b.all(n.List("msg"))
		m.raises = b.at
		b.at = b.join(yes...)
		return text
	case "Raise":
		text := form("do", b.all(n.Children)...)
		m.raises = b.join(b.at)
		b.at = m.raises
		return text
	case "For", "AsyncFor":
		return b.forHeader(n)
	case "With", "AsyncWith":
		var parts []string
		for _, item := range n.List("items") {
			parts = append(parts, form("assign", form("opaque", b.expr(item.Child("context_expr"))), b.assign(item.Child("optional_vars"))))
		}
		return form("do", parts...)
	case "ExceptHandler":
		return b.except(n)
	case "Match":
		return b.match(m.stmt)
	case "match_case":
		return b.matchCase(m.stmt)
	case "Import", "ImportFrom":
		for _, alias := range n.List("names") {
			b.access(siteDef, alias.Binds(), alias.EndLine)
		}
	case "FunctionDef", "AsyncFunctionDef", "ClassDef":
		return b.definition(n)
	case "TypeAlias":
		b.assign(n.Child("name"))
	case "Try", "TryStar", "Pass", "Break", "Continue":
		return form("do")
	default: // a lambda's body, or a generator expression
		if n == b.a.fn.Node() {
			return b.comprehension(n)
		}
		return b.expr(n)
	}
	return b.forget()
}

// forget makes the guard give up on whatever the statement changes.
func (b *builder) forget() string {
	parts := []string{form("opaque")}
	for _, name := range b.stmt.Writes {
		parts = append(parts, form("variable", b.variable(name.ID)))
	}
	return form("assign", parts...)
}

// assign adds the storing to a target, or its deletion.
func (b *builder) assign(target *source.Node) string {
	if target == nil {
		return form("elsewhere")
	}
	b.own(target.Line)
	switch target.Type {
	case "Name":
		kind := siteDef
		if target.Attr("ctx") == "Del" {
			kind = siteDel
		}
		b.access(kind, target.Attr("id"), target.Line)
		return form("variable", b.variable(target.Attr("id")))
	case "Tuple", "List":
		var parts []string
		for _, element := range target.List("elts") {
			parts = append(parts, b.assign(element))
		}
		return form("several", parts...)
	case "Starred":
		return form("starred", b.assign(target.Child("value")))
	}
	b.own(target.EndLine)
	return form("elsewhere", b.all(target.Children)...)
}

func (b *builder) augment(n *source.Node) string {
	target := n.Child("target")
	if !target.Is("Name") {
		b.own(target.EndLine)
		read := b.strict(target)
		return form("opaque", read, b.expr(n.Child("value")))
	}
	read := b.expr(target)
	value := form("apply", quote("augment"), constant(quote(n.Attr("op"))), read, b.expr(n.Child("value")))
	return form("assign", value, b.assign(target))
}

func (b *builder) forHeader(n *source.Node) string {
	b.fresh, b.again = b.fork()
	b.at = b.fresh
	iterable := b.expr(n.Child("iter"))
	b.mark(siteSource)
	b.at = b.join(b.at, b.again)
	b.at, b.skip = b.fork()
	b.from = b.stmt
	target := b.assign(n.Child("target"))
	b.enter, b.from = b.at, nil
	// On a later run the iterable's := has not just run, so the guard forgets that too.
	return form("do", form("assign", form("opaque", iterable), target), b.forget())
}

func (b *builder) except(n *source.Node) string {
	kinds := form("opaque", b.all(n.List("type"))...)
	b.enter, b.skip = b.fork()
	if name := n.Binds(); name != "" {
		b.at = b.enter
		b.access(siteDef, name, max(n.Line, n.Child("type").EndLine))
		return form("assign", kinds, form("variable", b.variable(name)))
	}
	return kinds
}

func (b *builder) definition(n *source.Node) string {
	decorators := n.List("decorator_list")
	parts := b.all(decorators)
	// Annotations are evaluated later or never from Python 3.14, and a generic class's bases in a frame of their own.
	b.compiled = n.Is("ClassDef") && n.Child("type_params") != nil
	parts = append(parts, b.all(n.Outer()[len(decorators):])...)
	b.compiled = true
	b.all(n.Annotations())
	b.compiled = false
	b.access(siteDef, n.Binds(), n.Line)
	return form("do", append(parts, b.forget())...)
}

// match adds the subject. The guard also tries the cases' patterns on it, as no later event shows the subject.
func (b *builder) match(stmt *source.Stmt) string {
	parts := []string{b.expr(stmt.Node.Child("subject"))}
	b.mark(siteSource)
	for _, clause := range stmt.Clauses {
		b.a.patterns[clause] = len(b.decisions)
		b.decisions = append(b.decisions, decision{})
		// The clause's own group has its graph; here only the text is wanted.
		aside := builder{a: b.a, stmt: clause, group: &group{blocks: []block{{}}, owners: map[int]int{}, names: b.names}}
		pattern, guard := aside.patternText(clause.Node.Child("pattern")), constant("True")
		if test := clause.Node.Child("guard"); test != nil {
			if guard = aside.expr(test); len(aside.decisions) > 0 {
				guard = aside.forget()
			}
		}
		b.names = aside.names
		parts = append(parts, tuple(number(b.a.patterns[clause]), pattern, guard))
	}
	return form("match", parts...)
}

func (b *builder) patternText(n *source.Node) string {
	var parts []string
	for _, inner := range slices.Concat(n.List("pattern"), n.List("patterns"), n.List("kwd_patterns")) {
		parts = append(parts, b.patternText(inner))
	}
	switch n.Type {
	case "MatchValue":
		parts = []string{b.expr(n.Child("value"))}
	case "MatchSingleton":
		parts = []string{n.Attr("value")}
	case "MatchMapping":
		parts = slices.Insert(parts, 0, form("several", b.all(n.List("keys"))...))
	case "MatchClass":
		var names []string
		for _, name := range n.Attrs("kwd_attrs") {
			names = append(names, quote(name))
		}
		parts = slices.Insert(parts, 0, b.expr(n.Child("cls")), tuple(names...))
	}
	name := "None"
	if n.Binds() != "" {
		name = b.variable(n.Binds())
	}
	return form(n.Type, append([]string{name}, parts...)...)
}

// matchCase adds a case clause. Its captures are bound once the whole pattern has matched, before its guard.
func (b *builder) matchCase(stmt *source.Stmt) string {
	pattern := stmt.Node.Child("pattern")
	failed := b.pattern(pattern)
	matched, missed := b.fork()
	b.at, b.from, b.fresh = matched, stmt.Parent, matched
	b.again = b.join(append(failed, missed)...)
	b.at = b.join(matched)
	captured := map[string]int{} // each alternative of an or-pattern captures the same names
	for _, name := range stmt.Writes {
		if name.Node.Is("Name") {
			continue
		}
		line := b.captureLine(name)
		earlier, seen := captured[name.ID]
		if !seen || earlier != line {
			b.access(siteDef, name.ID, line).vague = seen
		}
		captured[name.ID] = line
	}
	b.from = nil
	text, yes, no := b.forget(), []int{b.at}, []int(nil)
	if guard := stmt.Node.Child("guard"); guard != nil {
		var test string
		yes, no, test = b.test(guard)
		text = form("do", text, test)
	}
	b.enter, b.skip = b.join(yes...), b.join(append(no, b.again)...)
	return text
}

func (b *builder) captureLine(name source.Name) int {
	line := name.Line
	for name.Node.Is("MatchMapping") && line > name.Node.Line && !strings.Contains(b.a.fn.File.Line(line), "**") {
		line--
	}
	return line
}

// pattern adds the names that a pattern reads, and returns the blocks in which it has failed.
func (b *builder) pattern(n *source.Node) (failed []int) {
	mayFail := func() {
		var no int
		b.at, no = b.fork()
		failed = append(failed, no)
	}
	b.own(n.Line)
	if n.Is("MatchOr") {
		var matched []int
		for _, alternative := range n.Children {
			failed = b.pattern(alternative)
			mayFail()
			matched = append(matched, b.at)
			b.at = b.join(failed...)
		}
		failed = []int{b.at}
		b.at = b.join(matched...)
		return failed
	}
	if n.Is("MatchMapping") {
		mayFail()
	}
	b.all(slices.Concat(n.List("value"), n.List("cls"), n.List("keys")))
	for _, inner := range slices.Concat(n.List("pattern"), n.List("patterns"), n.List("kwd_patterns")) {
		if !n.Is("MatchAs") {
			mayFail()
		}
		failed = append(failed, b.pattern(inner)...)
	}
	return failed
}
