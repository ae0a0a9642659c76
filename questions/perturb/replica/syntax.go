package replica

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/source"
)

// Callee returns the last part of the name that a call calls, or "".
func Callee(call *source.Node) string {
	if !call.Is("Call") {
		return ""
	}
	return LastName(call.Child("func"))
}

// LastName returns a name, or the last part of a dotted one.
func LastName(n *source.Node) string { return cmp.Or(n.Attr("id"), n.Attr("attr")) }

// Has reports whether a node or any node in it has one of the types.
func Has(root *source.Node, types ...string) (found bool) {
	root.Inspect(func(n *source.Node) bool {
		found = found || n.Is(types...)
		return !found
	})
	return found
}

// IsDef reports whether a node is a def statement.
func IsDef(n *source.Node) bool { return n.Is("FunctionDef", "AsyncFunctionDef") }

// IsString reports whether a node is a literal str.
func IsString(n *source.Node) bool { return n.Is("Constant") && n.Attr("kind") == "str" }

// StringOf returns what stands between the quotes of a literal str's or bytes' repr.
func StringOf(n *source.Node) string {
	repr := strings.TrimPrefix(n.Attr("value"), "b")
	return repr[1 : len(repr)-1]
}

// Statement returns the innermost statement that holds a node.
func Statement(n *source.Node) *source.Node {
	for n.Parent != nil && (!slices.Contains([]string{"body", "orelse", "finalbody"}, n.Field) || n.Parent.Is("Lambda", "IfExp")) {
		n = n.Parent
	}
	return n
}

// Owner returns the innermost def around a node, or nil.
func Owner(n *source.Node) *source.Node {
	for n = n.Parent; n != nil && !IsDef(n); {
		n = n.Parent
	}
	return n
}

// Keyword returns the value of a call's keyword argument, or nil.
func Keyword(call *source.Node, name string) *source.Node {
	for _, keyword := range call.List("keywords") {
		if keyword.Attr("arg") == name {
			return keyword.Child("value")
		}
	}
	return nil
}

// Params returns the names of a def's positional parameters, but for a method's first.
func Params(def *source.Node) []string {
	var names []string
	for i, param := range slices.Concat(def.Child("args").List("posonlyargs"), def.Child("args").List("args")) {
		if name := param.Attr("arg"); i > 0 || name != "self" && name != "cls" {
			names = append(names, name)
		}
	}
	return names
}
