package source

import "slices"

// Span is a stretch of source. Lines count from 1, and columns are UTF-8 bytes from 0.
type Span struct {
	Line, Col, EndLine, EndCol int
}

// Contains reports whether inner lies within s.
func (s Span) Contains(inner Span) bool {
	return (s.Line < inner.Line || s.Line == inner.Line && s.Col <= inner.Col) &&
		(s.EndLine > inner.EndLine || s.EndLine == inner.EndLine && s.EndCol >= inner.EndCol)
}

// Node is a node of the interpreter's syntax tree, with the types and field names of Python's ast
// module. Its methods take a nil Node, so that lookups can be chained.
//
// Fields that hold nodes are children. The others are attributes, as text: identifiers, numbers, and
// the class names of operators and contexts. A Constant or MatchSingleton has "kind", its type's name,
// and "value", its repr.
type Node struct {
	Type     string // such as "For"; empty for a None in a list, as among a Dict's keys
	Field    string // the field of Parent that holds it
	Span            // zero for the types that have none, such as arguments and match_case
	Parent   *Node
	Children []*Node // in the order of the type's fields

	attrs []string // name, value, name, value...
}

// Is reports whether the node has one of the types.
func (n *Node) Is(types ...string) bool {
	return n != nil && slices.Contains(types, n.Type)
}

// Child returns the first node in a field, or nil.
func (n *Node) Child(field string) *Node {
	if list := n.List(field); len(list) > 0 {
		return list[0]
	}
	return nil
}

// List returns the nodes in a field.
func (n *Node) List(field string) []*Node {
	if n == nil {
		return nil
	}
	start := 0
	for start < len(n.Children) && n.Children[start].Field != field {
		start++
	}
	end := start
	for end < len(n.Children) && n.Children[end].Field == field {
		end++
	}
	return n.Children[start:end:end]
}

// Attr returns an attribute, such as a Name's "id" or "ctx", or "" if it is None.
func (n *Node) Attr(name string) string {
	for i := 0; n != nil && i < len(n.attrs); i += 2 {
		if n.attrs[i] == name {
			return n.attrs[i+1]
		}
	}
	return ""
}

// Attrs returns an attribute that is a list, such as a Compare's "ops".
func (n *Node) Attrs(name string) []string {
	var values []string
	for i := 0; n != nil && i < len(n.attrs); i += 2 {
		if n.attrs[i] == name {
			values = append(values, n.attrs[i+1])
		}
	}
	return values
}

// Inspect visits the node and, wherever visit returns true, its children.
func (n *Node) Inspect(visit func(*Node) bool) {
	if n != nil && visit(n) {
		for _, child := range n.Children {
			child.Inspect(visit)
		}
	}
}

// IsFunc reports whether the node is a def, a lambda or a generator expression.
func (n *Node) IsFunc() bool {
	return n.Is("FunctionDef", "AsyncFunctionDef", "Lambda", "GeneratorExp")
}

// IsComprehension reports whether the node is a list, set or dict comprehension.
func (n *Node) IsComprehension() bool {
	return n.Is("ListComp", "SetComp", "DictComp")
}

// Outer returns the parts of a function, class or comprehension that the enclosing scope evaluates, in
// that order: decorators, defaults and bases, or the first iterable. Annotations are not among them.
func (n *Node) Outer() []*Node {
	if first := n.Child("generators"); first != nil {
		return first.List("iter")
	}
	args := n.Child("args")
	return slices.Concat(n.List("decorator_list"), args.List("defaults"), args.List("kw_defaults"),
		n.List("bases"), n.List("keywords"))
}

// Annotations returns the annotations of a def's parameters and result.
func (n *Node) Annotations() []*Node {
	var found []*Node
	for _, param := range n.params() {
		found = append(found, param.List("annotation")...)
	}
	return append(found, n.List("returns")...)
}

func (n *Node) params() []*Node {
	args := n.Child("args")
	return slices.Concat(args.List("posonlyargs"), args.List("args"), args.List("vararg"),
		args.List("kwonlyargs"), args.List("kwarg"))
}
