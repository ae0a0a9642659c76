package replica

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector"
)

// borrowed returns the text that puts the lender's copy of a module in its place.
func (m *Module) borrowed(lender string) string {
	name := lender + "." + strings.ReplaceAll(strings.TrimSuffix(m.Name, ".py"), "/", ".")
	return fmt.Sprintf("import importlib, sys\nsys.modules[__name__] = importlib.import_module(%q)\n", name)
}

// CanBorrow reports whether WriteBorrowing has anything to take.
func (r *Replica) CanBorrow() bool { return len(r.unchangedHelpers(nil)) > 0 }

// unchangedHelpers returns the modules that do the same in each copy: they read no data beside them, and import only each other.
func (r *Replica) unchangedHelpers(edits []Patch) []*Module {
	tests := collector.FilesOf(r.Tests)
	helpers := slices.DeleteFunc(slices.Clone(r.Modules), func(m *Module) bool {
		return path.Base(m.Name) == "conftest.py" || path.Base(m.Name) == "__init__.py" || slices.Contains(tests, m.Name) ||
			len(m.relaxes) > 0 || slices.ContainsFunc(edits, func(edit Patch) bool { return edit.Module == m }) ||
			strings.Contains(m.Text, "__file__")
	})
	for size := -1; size != len(helpers); {
		before := slices.Clone(helpers)
		size, helpers = len(before), slices.DeleteFunc(helpers, func(m *Module) bool {
			return slices.ContainsFunc(m.imports, func(name string) bool { return !slices.Contains(before, r.module(name)) })
		})
	}
	return helpers
}
