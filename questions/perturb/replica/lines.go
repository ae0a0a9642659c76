package replica

import (
	"iter"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/source"
)

func indentOf(lines string) string {
	lines = strings.TrimLeft(lines, "\n")
	return lines[:len(lines)-len(strings.TrimLeft(lines, " \t"))]
}

// Indented moves the lines of some statements to another depth. It fails if there are none, or if a string in them would change.
func Indented(lines, indent string) (string, bool) {
	old := indentOf(lines)
	if old == indent || strings.TrimSpace(lines) == "" {
		return lines, strings.TrimSpace(lines) != ""
	}
	moved := strings.ReplaceAll("\n"+lines, "\n"+old, "\n"+indent)[1:]
	return moved, !strings.Contains(lines, `"""`) && !strings.Contains(lines, "'''") && !strings.Contains(lines, "\\\n")
}

// Suppressed puts the lines of some statements in a block that may raise.
func Suppressed(lines string) (string, bool) {
	const header = "with contextlib.suppress(Exception):\n"
	statements, indent := strings.TrimLeft(lines, "\n"), indentOf(lines)
	block, ok := Indented(statements, indent+"    ")
	return strings.TrimSuffix(lines, statements) + indent + header + block, ok && !strings.HasPrefix(statements, indent+header)
}

// Requesting returns the patch that gives a test more fixtures.
func (m *Module) Requesting(test *source.Node, fixtures []string) Patch {
	start, _ := m.Range(test)
	at, text := start+strings.Index(m.Text[start:], "(")+1, strings.Join(fixtures, ", ")
	if params := test.Child("args").List("args"); len(params) > 0 {
		_, at = m.Range(params[len(params)-1])
		text = ", " + text
	} else if len(test.Child("args").Children) > 0 {
		text += ", "
	}
	return Patch{m, at, at, text}
}

// Fixtures yields the definitions of a fixture.
func (r *Replica) Fixtures(name string) iter.Seq2[*Module, *source.Node] {
	return func(yield func(*Module, *source.Node) bool) {
		for _, def := range r.defs(name) {
			if fixtureMark(def.node) != nil && !yield(def.module, def.node) {
				return
			}
		}
	}
}
