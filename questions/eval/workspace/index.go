package workspace

import (
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

var importLine = regexp.MustCompile(`^\s*(?:from\s+(\.*)([\w.]*)\s+)?import\s+(.*)`)

// index is what the workspaces of one checkout look up, worked out once for all of them.
type index struct {
	names   []string          // sorted
	modules map[string]string // the file of each module's path, from whichever folder
	parsed  sync.Map          // *pythonFile, by name and place
}

func newIndex(files map[string]string) *index {
	return &index{names: slices.Sorted(maps.Keys(files)), modules: modulesOf(files)}
}

// modulesOf gives each path by which a file could be imported the shortest name that fits.
func modulesOf(files map[string]string) map[string]string {
	modules := map[string]string{}
	for name := range files {
		stem, ok := strings.CutSuffix(name, ".py")
		for _, module := range []string{stem, strings.TrimSuffix(stem, "/__init__")} {
			for more := ok; more; _, module, more = strings.Cut(module, "/") {
				modules[module] = shorter(modules[module], name)
			}
		}
	}
	return modules
}

// shorter chooses between two names, of which one may be missing.
func shorter(a, b string) string {
	if a == "" || b != "" && (len(b) < len(a) || len(b) == len(a) && b < a) {
		return b
	}
	return a
}

// startingWith returns the names that have a prefix.
func (x *index) startingWith(prefix string) []string {
	from, _ := slices.BinarySearch(x.names, prefix)
	to := from
	for to < len(x.names) && strings.HasPrefix(x.names[to], prefix) {
		to++
	}
	return x.names[from:to]
}

// pythonFile is a file taken apart. Nothing changes it.
type pythonFile struct {
	name    string
	lines   []string
	sizes   []int // of each line, once it is numbered
	blocks  []*block
	imports [][]string // for each import statement, the paths of the modules that it may mean
}

func (w *Workspace) parse(name string) (*pythonFile, error) {
	place, _ := w.place(name)
	key := [2]string{name, place}
	if known, ok := w.index.parsed.Load(key); ok {
		return known.(*pythonFile), nil
	}
	lines, err := w.lines(name)
	if err != nil {
		return nil, err
	}
	file := &pythonFile{name: name, lines: lines, blocks: blocks(lines)}
	for i, line := range lines {
		file.sizes = append(file.sizes, len(numbered(i, line)))
		if match := importLine.FindStringSubmatch(line); match != nil {
			file.imports = append(file.imports, importedModules(name, len(match[1]), match[2], match[3]))
		}
	}
	w.index.parsed.Store(key, file)
	return file, nil
}

func importedModules(file string, dots int, from, names string) (modules []string) {
	base := strings.ReplaceAll(from, ".", "/")
	if dots > 0 {
		base = path.Join(file, strings.Repeat("../", dots), base)
	}
	for _, name := range append(strings.FieldsFunc(names, func(char rune) bool { return strings.ContainsRune(" ,()", char) }), "") {
		modules = append(modules, path.Join(base, strings.ReplaceAll(name, ".", "/")))
	}
	return modules
}
