package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// maxFileSize bounds the memory that one syntax tree takes.
const maxFileSize = 16 << 20

// Index loads a repository's source files, each at most once. It is safe for concurrent use.
type Index struct {
	root   string
	cache  cache
	dumper dumper

	files   sync.Map // by key, *entry
	present sync.Map // by absolute path, whether it exists
	modules sync.Map // by key, its import name
	all     func() ([]string, error)
}

type entry struct {
	mu   sync.Mutex
	file *File
}

// NewIndex returns the index of the repository at root, as the interpreter python reads it. Results are
// kept in cacheDir, unless it is empty, for each version of the interpreter. It starts no process yet.
func NewIndex(root, python, version, cacheDir string) *Index {
	if abs, err := filepath.Abs(root); err == nil {
		root = abs
	}
	if resolved, err := filepath.EvalSymlinks(root); err == nil {
		root = resolved
	}
	x := &Index{root: root, cache: cache{dir: cacheDir, version: version}, dumper: dumper{python: python}}
	x.all = sync.OnceValues(func() ([]string, error) { return x.List([]string{"."}, false) })
	return x
}

// Close ends the interpreter's process, if one was started.
func (x *Index) Close() error {
	x.dumper.mu.Lock()
	defer x.dumper.mu.Unlock()
	x.dumper.stop()
	return nil
}

// key returns a path relative to the root, with slashes, or absolute if it lies outside.
func (x *Index) key(path string) string {
	path = x.abs(path)
	if rel, err := filepath.Rel(x.root, path); err == nil && filepath.IsLocal(rel) {
		return filepath.ToSlash(rel)
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil && resolved != path {
		return x.key(resolved)
	}
	return path
}

func (x *Index) abs(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(x.root, filepath.FromSlash(path))
}

// File returns the file at a path, which is relative to the root or absolute, and may lie outside it.
// One path always gives the same File. Source that does not compile gives a *SyntaxError.
func (x *Index) File(ctx context.Context, path string) (*File, error) {
	key := x.key(path)
	slot, _ := x.files.LoadOrStore(key, &entry{})
	e := slot.(*entry)
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.file != nil {
		return e.file, nil
	}
	m, err := x.compile(ctx, key)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", key, err)
	}
	file := &File{Path: key, Module: x.moduleName(key), Text: m.Text, index: x}
	if filepath.IsAbs(key) {
		file.Path = filepath.Base(key)
	}
	for _, def := range m.Funcs {
		file.Funcs = append(file.Funcs, &Func{
			File: file, Name: file.Module + "." + def.Qualname, Class: def.Class, CodeName: def.CodeName,
			FirstLine: def.FirstLine, DefLine: def.DefLine, EndLine: def.EndLine,
			Resumable: def.Resumable, Lines: def.Lines, Fingerprint: def.Fingerprint, raw: def.Facts,
		})
	}
	e.file = file
	return file, nil
}

func (x *Index) read(key string) ([]byte, error) {
	info, err := os.Stat(x.abs(key))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fs.ErrNotExist
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, errors.New("not a regular file")
	case info.Size() > maxFileSize:
		return nil, fmt.Errorf("larger than %d MiB, the limit for a source file", maxFileSize>>20)
	}
	return os.ReadFile(x.abs(key))
}

func (x *Index) compile(ctx context.Context, key string) (*module, error) {
	content, err := x.read(key)
	if err != nil {
		return nil, err
	}
	if m := x.cache.read(content); m != nil {
		return m, nil
	}
	answer, nodes, err := x.dumper.ask(ctx, "module", content)
	if err != nil {
		return nil, err
	}
	m, err := buildModule(answer, nodes)
	if err == nil {
		x.cache.write(content, m)
	}
	return m, err
}

// Expr parses one expression, without the white space around it. A bad one gives a *SyntaxError.
func (x *Index) Expr(ctx context.Context, text string) (*Node, error) {
	tree, err := x.parse(ctx, "eval", strings.TrimSpace(text))
	if syntax, ok := errors.AsType[*SyntaxError](err); ok {
		return nil, fmt.Errorf("%q is not a Python expression: %w", text, &SyntaxError{Message: syntax.Message})
	}
	return tree.Child("body"), err
}

func (x *Index) parse(ctx context.Context, mode, text string) (*Node, error) {
	_, nodes, err := x.dumper.ask(ctx, mode, []byte(text))
	if err != nil {
		return nil, err
	}
	return nodes[0], nil
}
