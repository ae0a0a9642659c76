package perturb

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/collector/trace"
	"github.com/fluxtrace/fluxtrace/questions/vet"
)

// preload is an import statement, as the arguments of importlib.import_module.
type preload struct {
	Name    string `json:"name"`
	Package string `json:"package"`
}

// idleImports returns the imports inside functions that did no work in a run, because its process had
// collected many files and so had the modules already. A stage loads them ahead, or each try would be
// charged with events that its original was not. A confirmation loads nothing ahead.
func idleImports(run *vet.Run) (imports []preload) {
	var last *trace.Event
	busy := map[preload]bool{}
	for event := range run.Events {
		if last != nil && last.Kind == trace.Line {
			for _, found := range importsAt(last.Func.Func, last.Line) {
				if busy[found] = busy[found] || event.Frame != last.Frame; !slices.Contains(imports, found) {
					imports = append(imports, found)
				}
			}
		}
		last = event
	}
	return slices.DeleteFunc(imports, func(found preload) bool { return busy[found] })
}

func importsAt(fn *source.Func, line int) (imports []preload) {
	if !strings.Contains(fn.File.Line(line), "import ") || source.IsTest(fn.File.Path) {
		return nil
	}
	for _, stmt := range fn.StmtsAt(line) {
		switch n := stmt.Node; {
		case n.Is("Import"):
			for _, alias := range n.List("names") {
				imports = append(imports, preload{Name: alias.Attr("name")})
			}
		case n.Is("ImportFrom"):
			level, _ := strconv.Atoi(n.Attr("level"))
			within := fn.File.Module
			if path.Base(fn.File.Path) != "__init__.py" {
				within = strings.TrimSuffix(within, path.Ext(within))
			}
			imports = append(imports, preload{strings.Repeat(".", level) + n.Attr("module"), within})
		}
	}
	return imports
}
