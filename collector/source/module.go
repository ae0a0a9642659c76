package source

import (
	"cmp"
	"slices"
)

// module is what a file's bytes compile to, wherever the file lies. It is what the cache holds.
type module struct {
	Text  string
	Funcs []definition
}

// definition is a Func without its file.
type definition struct {
	Qualname, Class, CodeName   string
	FirstLine, DefLine, EndLine int
	Resumable                   bool
	Lines                       []int
	Fingerprint                 uint32
	Facts                       []byte
}

// scope is where a definition stands.
type scope struct {
	prefix  string   // of the qualnames in it
	class   string   // the innermost class
	globals []string // the names it declares global
}

// buildModule finds the functions of a dump, whose rows gave nodes.
func buildModule(d *dump, nodes []*Node) (*module, error) {
	found := map[*Node]definition{}
	findDefinitions(nodes[0], &scope{}, found)
	var indexes []int
	for i, n := range nodes {
		if n.IsFunc() {
			indexes = append(indexes, i)
		}
	}
	slices.SortStableFunc(indexes, func(i, j int) int {
		return cmp.Or(found[nodes[i]].FirstLine-found[nodes[j]].FirstLine, nodes[i].Col-nodes[j].Col)
	})

	m := &module{Text: d.Text}
	for _, i := range indexes {
		def, code, size := found[nodes[i]], d.Codes[i], 0
		nodes[i].Inspect(func(*Node) bool { size++; return true })
		var err error
		if def.Facts, err = encodeFacts(d.Nodes[i:i+size], code.Instructions, code.Free); err != nil {
			return nil, err
		}
		decoded, err := decodeFacts(def.Facts)
		if err != nil {
			return nil, err
		}
		for _, in := range decoded.code {
			if in.Line > 0 {
				def.Lines = append(def.Lines, in.Line)
			}
		}
		slices.Sort(def.Lines)
		def.Lines, def.Resumable, def.Fingerprint = slices.Compact(def.Lines), code.Resumable, code.Fingerprint
		m.Funcs = append(m.Funcs, def)
	}
	return m, nil
}

// findDefinitions names functions as the compiler does from Python 3.12, where a list, set or dict
// comprehension adds nothing to a qualname.
func findDefinitions(n *Node, in *scope, found map[*Node]definition) {
	visit := func(nodes []*Node, in *scope) {
		for _, child := range nodes {
			findDefinitions(child, in, found)
		}
	}
	if n.Is("Global") {
		in.globals = append(in.globals, n.Attrs("names")...)
	}
	if !n.IsFunc() && !n.Is("ClassDef") {
		visit(n.Children, in)
		return
	}
	name := cmp.Or(n.Attr("name"), map[string]string{"Lambda": "<lambda>", "GeneratorExp": "<genexpr>"}[n.Type])
	qualname := in.prefix + name
	if slices.Contains(in.globals, name) {
		qualname = name
	}
	visit(slices.Concat(n.Outer(), n.Annotations(), n.List("type_params")), in)
	switch n.Type {
	case "ClassDef":
		visit(n.List("body"), &scope{prefix: qualname + ".", class: name})
		return
	case "GeneratorExp":
		visit(n.Inner(), &scope{prefix: qualname + ".", class: in.class})
	default:
		visit(n.List("body"), &scope{prefix: qualname + ".<locals>.", class: in.class})
	}
	found[n] = definition{Qualname: qualname, Class: in.class, CodeName: name,
		FirstLine: cmp.Or(n.Child("decorator_list"), n).Line, DefLine: n.Line, EndLine: n.EndLine}
}
