// Package source is the only model of Python source: functions, statements, the names they read and
// write, and control flow. It is built from the interpreter's own dump, without running any test.
package source

import (
	"context"
	"fmt"
	"strings"
	"sync"
)

// File is one Python source file.
type File struct {
	Path   string  // relative to the repository, with slashes; the base name for a file outside it
	Module string  // its import name
	Text   string  // decoded, with "\n" line ends
	Funcs  []*Func // in source order; a file read from a trace has only the functions in scope
	// Outline has, for a file read from a trace, the name and place of each of its functions, in source
	// order, whether or not the trace declares it. They have no statements.
	Outline []*Func

	index     *Index // nil for a file read from a trace
	linesOnce sync.Once
	starts    []int // the byte offset of each line
}

// Func is a def, a lambda or a generator expression. Class bodies and list, set and dict
// comprehensions are not functions. A Func is safe for concurrent use, and must not be copied.
type Func struct {
	File        *File
	Name        string // module.qualname, as in a spec; several definitions may share one
	Class       string // the innermost enclosing class, which mangles private names
	CodeName    string // co_name
	FirstLine   int    // co_firstlineno: the first decorator's line, if there is one
	DefLine     int
	EndLine     int
	Resumable   bool   // a generator, a coroutine or an async generator
	Lines       []int  // the lines of its own line table, ascending; none if the compiler dropped it as dead
	Fingerprint uint32 // of its code object, to check that the code that runs is this code

	raw       []byte // see Facts
	modelOnce sync.Once
	model     *model
	pathsOnce sync.Once
	paths     *paths
}

// Facts returns the function's syntax tree and instruction table in their stored form, which
// docs/syntax-facts.md describes. The caller must not change them.
func (f *Func) Facts() []byte { return f.raw }

// AddFunc completes fn, whose exported fields were read from a trace, with its stored facts, and
// appends it to the file. It keeps facts, and returns fn. Corrupt facts give an error.
func (f *File) AddFunc(fn *Func, facts []byte) (*Func, error) {
	if _, err := decodeFacts(facts); err != nil {
		return nil, fmt.Errorf("syntax facts of %s: %w", fn.Name, err)
	}
	fn.File, fn.raw = f, facts
	f.Funcs = append(f.Funcs, fn)
	return fn, nil
}

// Defined returns all the file's functions, be it only in outline.
func (f *File) Defined() []*Func {
	if f.Outline != nil {
		return f.Outline
	}
	return f.Funcs
}

// Tree parses the whole module. It needs a file that an Index loaded.
func (f *File) Tree(ctx context.Context) (*Node, error) {
	if f.index == nil {
		return nil, fmt.Errorf("%s was read from a trace, which holds only its functions' trees", f.Path)
	}
	return f.index.parse(ctx, "exec", f.Text)
}

// Offset returns the place in Text of a line, from 1, and a byte column, from 0. It is clamped to Text.
func (f *File) Offset(line, col int) int {
	f.linesOnce.Do(func() {
		at := 0
		for text := range strings.Lines(f.Text) {
			f.starts = append(f.starts, at)
			at += len(text)
		}
	})
	switch {
	case line < 1:
		return 0
	case line > len(f.starts):
		return len(f.Text)
	}
	return min(f.starts[line-1]+max(col, 0), len(f.Text))
}

// Line returns a line's text without its end, or "" if there is no such line.
func (f *File) Line(line int) string {
	text, _, _ := strings.Cut(f.Text[f.Offset(line, 0):f.Offset(line+1, 0)], "\n")
	return text
}

// Range returns a node's byte range in Text.
func (f *File) Range(n *Node) (start, end int) {
	if n == nil {
		return 0, 0
	}
	start = f.Offset(n.Line, n.Col)
	return start, max(start, f.Offset(n.EndLine, n.EndCol))
}

// Source returns a node's text, without any parentheses around it.
func (f *File) Source(n *Node) string {
	start, end := f.Range(n)
	return f.Text[start:end]
}

// Mangle returns a name as the function's code has it: __x in class C is _C__x.
func (f *Func) Mangle(name string) string {
	class := strings.TrimLeft(f.Class, "_")
	if class == "" || !strings.HasPrefix(name, "__") || strings.HasSuffix(name, "__") {
		return name
	}
	return "_" + class + name
}

// Qualname returns the function's name without its module.
func (f *Func) Qualname() string { return strings.TrimPrefix(f.Name, f.File.Module+".") }

// Text returns the function's whole lines, with its decorators.
func (f *Func) Text() string {
	start := f.File.Offset(f.FirstLine, 0)
	return f.File.Text[start:max(start, f.File.Offset(f.EndLine+1, 0))]
}
