package replica

import (
	"context"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/source"
)

// followImports loads the test code that the modules import, and points those imports at the copies.
// Tests that nothing names are not followed, and what is followed may name more of them.
func (r *Replica) followImports(ctx context.Context) (err error) {
	done := map[*source.Node]bool{}
	for size := -1; size != len(r.mentioned)+len(r.Modules) && err == nil; {
		size = len(r.mentioned) + len(r.Modules)
		for _, m := range r.Modules {
			m.Tree.Inspect(func(n *source.Node) bool {
				if err != nil || r.isUnusedTest(n) {
					return false
				}
				switch {
				case n.Is("Name", "Attribute"):
					r.mentioned[LastName(n)] = true
				case n.Is("alias"):
					r.mentioned[n.Attr("name")] = true
				case n.Is("Import", "ImportFrom") && !done[n]:
					done[n], err = true, r.relink(ctx, m, n)
				}
				return true
			})
		}
	}
	return err
}

func (r *Replica) relink(ctx context.Context, m *Module, stmt *source.Node) error {
	if stmt.Is("ImportFrom") {
		return r.relinkFrom(ctx, m, stmt)
	}
	var parts []string
	changed := false
	for _, alias := range stmt.List("names") {
		name, as := alias.Attr("name"), alias.Attr("asname")
		place, part := r.find(m, name), "import "+name
		// `import a.b` binds a, which no relative import can do: it goes on importing the repository's.
		if file := r.fileOf(place); file != "" && r.isTestCode(file) && (as != "" || !strings.Contains(name, ".")) {
			if err := r.load(ctx, file); err != nil {
				return err
			}
			m.imports = append(m.imports, file)
			changed, part = true, "from "+relative(m, path.Dir(place))+" import "+path.Base(place)
		}
		if as != "" {
			part += " as " + as
		}
		parts = append(parts, part)
	}
	if changed {
		m.put(&m.moves, stmt, strings.Join(parts, "; "))
	}
	return nil
}

func (r *Replica) relinkFrom(ctx context.Context, m *Module, stmt *source.Node) error {
	name := stmt.Attr("module")
	level, _ := strconv.Atoi(stmt.Attr("level"))
	var place string
	if folders := ancestors(m.Name); level == 0 {
		place = r.find(m, name)
	} else if level <= len(folders) {
		place = path.Join(folders[level-1], strings.ReplaceAll(name, ".", "/"))
	}
	if place == "" {
		return nil
	}
	var files []string
	if file := r.fileOf(place); file != "" {
		files = append(files, file)
	}
	for _, alias := range stmt.List("names") {
		if file := r.fileOf(path.Join(place, alias.Attr("name"))); file != "" {
			files = append(files, file)
		}
	}
	target := relative(m, place)
	if len(files) == 0 || !r.isTestCode(files[0]) {
		if level == 0 {
			return nil
		}
		target, files = r.absolute(place), nil
	}
	for _, file := range files {
		if err := r.load(ctx, file); err != nil {
			return err
		}
	}
	m.imports = append(m.imports, files...)
	if target != strings.Repeat(".", level)+name {
		start, _ := m.Range(stmt)
		first, _ := m.Range(stmt.Child("names"))
		m.add(&m.moves, start, start+strings.LastIndex(m.Text[start:first], "import"), "from "+target+" ")
	}
	return nil
}

// find returns the place of the module that an absolute import means, without ".py", or "" if it is
// not in Home. If that is code under test which pytest put on the import path, the replica does so too.
func (r *Replica) find(m *Module, name string) string {
	if r.Home != r.library.Root {
		return "" // A replica's imports of itself are all relative.
	}
	bases := []string{r.base(m.Name)}
	for _, other := range r.Modules {
		bases = append(bases, r.base(other.Name))
	}
	for _, base := range slices.Concat(bases, r.importPaths, []string{"."}) {
		place := path.Join(base, strings.ReplaceAll(name, ".", "/"))
		if file := r.fileOf(place); file != "" {
			if !r.isTestCode(file) {
				r.addImportPath(base)
			}
			return place
		}
		if r.isTestCode(place+"/") && r.exists(place+"/") {
			return place // a namespace package
		}
	}
	return ""
}

func (r *Replica) addImportPath(folder string) {
	if folder != "." && !slices.Contains(r.importPaths, folder) {
		r.importPaths = append(r.importPaths, folder)
	}
}

// base returns the folder from which pytest imports a file: the first above it that is no package.
func (r *Replica) base(name string) string {
	for _, folder := range ancestors(name) {
		if !r.exists(path.Join(folder, "__init__.py")) {
			return folder
		}
	}
	return "."
}

func (r *Replica) fileOf(place string) string {
	for _, file := range []string{path.Join(place, "__init__.py"), place + ".py"} {
		if place != "" && place != "." && r.exists(file) {
			return file
		}
	}
	return ""
}

// absolute returns the name under which the repository's own module at a place is imported.
func (r *Replica) absolute(place string) string {
	base := r.base(place)
	r.addImportPath(base)
	return strings.ReplaceAll(strings.TrimPrefix(place, base+"/"), "/", ".")
}

// relative returns the name by which a module of the replica imports the one at a place.
func relative(from *Module, place string) string {
	for up, folder := range ancestors(from.Name) {
		if rest, ok := strings.CutPrefix(place+"/", folder+"/"); ok || folder == "." {
			return strings.Repeat(".", up+1) + strings.ReplaceAll(strings.TrimSuffix(rest, "/"), "/", ".")
		}
	}
	return place
}

// importing returns the patch that imports a module of the standard library, if one is needed.
func (m *Module) importing(name string) []Patch {
	body := m.Tree.List("body")
	if slices.ContainsFunc(body, func(n *source.Node) bool { return n.Is("Import") && m.Source(n) == "import "+name }) {
		return nil
	}
	line := 1
	for _, n := range body {
		if n.Attr("module") != "__future__" && (!n.Is("Expr") || !IsString(n.Child("value"))) {
			if n.Is("Import", "ImportFrom") {
				line = n.Line
			}
			break
		}
		line = n.EndLine + 1
	}
	return []Patch{{m, m.Offset(line, 0), m.Offset(line, 0), "import " + name + "\n"}}
}
