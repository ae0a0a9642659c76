package workspace

import (
	"iter"
	"path"
	"regexp"
	"slices"
	"strings"
)

var identifier = regexp.MustCompile(`[\pL_][\pL\pN_]*`)

// modules yields each way to read a dotted name as a module's path and a qualname, longest path first.
func modules(dotted string) iter.Seq2[string, string] {
	parts := strings.Split(dotted, ".")
	return func(yield func(string, string) bool) {
		for n := len(parts) - 1; n > 0; n-- {
			if !yield(strings.Join(parts[:n], "/"), strings.Join(parts[n:], ".")) {
				return
			}
		}
	}
}

// moduleFile finds a module by its path, under whichever folder is on Python's path.
func (w *Workspace) moduleFile(module string) (name string, found bool) {
	name = shorter(w.ownModules[module], w.index.modules[module])
	return name, name != ""
}

func (w *Workspace) locate(function string) (file, qualname string, found bool) {
	for module, qualname := range modules(function) {
		if file, found := w.moduleFile(module); found {
			return file, qualname, true
		}
	}
	return "", "", false
}

// excerpt is a choice of lines from some files.
type excerpt struct {
	workspace *Workspace
	room      int // the bytes that may still be added
	files     []*excerptFile
	unread    []string // lines that are shown, and not yet searched for names
}

type excerptFile struct {
	*pythonFile
	shown []bool
}

// source is the code that a question is about, in about size bytes. The functions and tests that it
// names are always there. As room allows, their whole files follow, then the definitions that the
// code shown mentions, nearest first.
func (w *Workspace) source(size int) string {
	e := &excerpt{workspace: w, room: size}
	for _, function := range w.record.Spec.Functions() {
		if file, qualname, found := w.locate(function); found {
			e.require(file, strings.Split(strings.ReplaceAll(qualname, ".<locals>", ""), ".<")[0])
		}
	}
	for _, test := range w.record.Tests {
		test, _, _ = strings.Cut(test, "[")
		file, qualname, _ := strings.Cut(test, "::")
		e.require(path.Clean(file), strings.ReplaceAll(qualname, "::", "."))
	}
	for _, folder := range slices.Concat(w.record.Spec.Under, w.testFiles()) {
		for _, name := range w.under(path.Clean(folder)) {
			e.open(name)
		}
	}
	for _, file := range e.files {
		if file.cost(0, len(file.lines)) <= e.room/2 {
			e.show(file, 0, len(file.lines))
		}
	}
	for _, test := range w.testFiles() {
		for _, name := range conftests(test) {
			e.open(name)
		}
	}
	e.followNames()
	return e.String()
}

// open returns nil for what is no readable Python file.
func (e *excerpt) open(name string) *excerptFile {
	if i := slices.IndexFunc(e.files, func(file *excerptFile) bool { return file.name == name }); i >= 0 {
		return e.files[i]
	}
	if !isPython(name) {
		return nil
	}
	parsed, err := e.workspace.parse(name)
	if err != nil {
		return nil
	}
	file := &excerptFile{parsed, make([]bool, len(parsed.lines))}
	e.files = append(e.files, file)
	return file
}

// require shows a definition whatever the room, or its whole file if it cannot be found there.
func (e *excerpt) require(name, qualname string) {
	file, found := e.open(name), false
	if file == nil {
		return
	}
	for _, block := range file.blocks {
		if block.qualname() == qualname {
			e.showBlock(file, block)
			found = true
		}
	}
	if !found {
		e.show(file, 0, len(file.lines))
	}
}

func (e *excerpt) showBlock(file *excerptFile, block *block) {
	e.show(file, block.first, block.end)
	for outer := block.parent; outer != nil; outer = outer.parent {
		e.show(file, outer.first, outer.header+1)
	}
}

func (e *excerpt) show(file *excerptFile, first, end int) {
	e.room -= file.cost(first, end)
	for i := first; i < end; i++ {
		if !file.shown[i] {
			file.shown[i], e.unread = true, append(e.unread, file.lines[i])
		}
	}
}

func (f *excerptFile) cost(first, end int) (size int) {
	for i := first; i < end; i++ {
		if !f.shown[i] {
			size += f.sizes[i]
		}
	}
	return size
}

func (e *excerpt) followNames() {
	mentioned, followed := map[string]bool{"__init__": true}, map[*excerptFile]bool{}
	for len(e.unread) > 0 && e.room > 0 {
		for _, name := range identifier.FindAllString(strings.Join(e.unread, "\n"), -1) {
			mentioned[name] = true
		}
		e.unread = nil
		for i := 0; i < len(e.files); i++ {
			// A package's __init__ often only passes names on.
			file := e.files[i]
			if !followed[file] && (slices.Contains(file.shown, true) || path.Base(file.name) == "__init__.py") {
				followed[file] = true
				e.openImports(file)
			}
		}
		for _, file := range e.files {
			for _, block := range file.blocks {
				inReach := block.parent == nil || file.shown[block.parent.header] || mentioned[block.parent.name]
				if mentioned[block.name] && inReach && file.cost(block.first, block.end) <= e.room {
					e.showBlock(file, block)
				}
			}
		}
	}
}

func (e *excerpt) openImports(file *excerptFile) {
	const mostFiles = 200
	for _, modules := range file.imports {
		if len(e.files) > mostFiles {
			return
		}
		for _, module := range modules {
			if name, found := e.workspace.moduleFile(module); found {
				e.open(name)
			}
		}
	}
}

func (e *excerpt) String() string {
	var text strings.Builder
	for _, file := range e.files {
		if !slices.Contains(file.shown, true) {
			continue
		}
		text.WriteString("<file name=\"" + file.name + "\">\n")
		for i, line := range file.lines {
			if file.shown[i] {
				text.WriteString(numbered(i, line))
			} else if i == 0 || file.shown[i-1] {
				text.WriteString("...\n")
			}
		}
		text.WriteString("</file>\n\n")
	}
	return text.String()
}
