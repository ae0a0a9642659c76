// Package source is the only model of Python source: functions, statements, the names they read and
// write, and control flow. It is built from the interpreter's own dump, without running any test.
package source

// File is one Python source file.
type File struct {
	Path   string  // relative to the repository, with slashes; the base name for a file outside it
	Module string  // its import name
	Text   string  // decoded, with "\n" line ends
	Funcs  []*Func // in source order; a file read from a trace has only the functions in scope
}

// Func is a def, a lambda or a generator expression. Class bodies and list, set and dict
// comprehensions are not functions.
type Func struct {
	File        *File
	Name        string // module.qualname, as in a spec; several definitions may share one
	Class       string // the innermost enclosing class, which mangles private names
	CodeName    string // co_name
	FirstLine   int    // co_firstlineno: the first decorator's line, if there is one
	DefLine     int
	EndLine     int
	Resumable   bool   // a generator, a coroutine or an async generator
	Lines       []int  // the lines of its own line table, ascending
	Fingerprint uint32 // of its code object, to check that the code that runs is this code
}
