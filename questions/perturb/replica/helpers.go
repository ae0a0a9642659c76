package replica

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector"
)

// Borrow has a written replica take the helpers that its edits do not bear on from another copy, the
// package lender. A process that has imported that one then need not run them again.
func (r *Replica) Borrow(dir, lender string, edits []Patch) error {
	_, edits = r.withDocuments(edits)
	for _, m := range r.unchangedHelpers(edits) {
		name := lender + "." + strings.ReplaceAll(strings.TrimSuffix(m.Name, ".py"), "/", ".")
		text := fmt.Sprintf("import importlib, sys\nsys.modules[__name__] = importlib.import_module(%q)\n", name)
		if err := os.WriteFile(filepath.Join(dir, m.Name), []byte(text), 0o644); err != nil {
			return err
		}
	}
	return nil
}

// CanBorrow reports whether Borrow has anything to take.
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
