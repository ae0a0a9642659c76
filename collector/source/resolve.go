package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// maxSuggestions is how many names an error lists.
const maxSuggestions = 6

// Resolve returns the definitions of one function, of which there are several if they share a qualname.
// Name is a full name, a unique dotted suffix of one, or file.py:LINE for the innermost def around that
// line. Files outside the root are searched once File has loaded them.
func (x *Index) Resolve(ctx context.Context, name string) ([]*Func, error) {
	name = strings.TrimSpace(name)
	if name == "" {
		return nil, errors.New("the function's name is empty: give module.qualname, its last parts, or file.py:LINE")
	}
	if file, line, ok := strings.Cut(name, ".py:"); ok {
		return x.resolveLine(ctx, file+".py", line)
	}
	keys, err := x.searchable()
	if err != nil {
		return nil, err
	}
	s := search{index: x, name: name}
	for _, key := range keys {
		if strings.HasPrefix(name, x.moduleName(key)+".") {
			s.look(ctx, key, func(fn *Func) bool { return fn.Name == name })
		}
	}
	if len(s.found) == 0 {
		s.bySuffix(ctx, keys)
	}
	switch {
	case s.fatal != nil:
		return nil, s.fatal
	case len(s.found) == 1:
		return s.found[0].namesakes(), nil
	case len(s.found) > 1:
		return nil, ambiguous(name, s.found)
	case s.broken != nil:
		return nil, fmt.Errorf("no function %q in the files that compile: %w", name, s.broken)
	}
	if near := s.nearest(ctx, keys); len(near) > 0 {
		return nil, fmt.Errorf("no function %q in the repository; the nearest: %s", name, listFuncs(near))
	}
	return nil, fmt.Errorf("no function %q in the repository: give module.qualname, its last parts, or file.py:LINE", name)
}

func (x *Index) searchable() ([]string, error) {
	keys, err := x.all()
	var outside []string
	for key := range x.files.Range {
		if filepath.IsAbs(key.(string)) {
			outside = append(outside, key.(string))
		}
	}
	slices.Sort(outside)
	return slices.Concat(keys, outside), err
}

func (f *Func) namesakes() []*Func {
	return slices.DeleteFunc(slices.Clone(f.File.Funcs), func(other *Func) bool { return other.Name != f.Name })
}

func listFuncs(funcs []*Func) string {
	var names []string
	for _, fn := range funcs[:min(len(funcs), maxSuggestions)] {
		names = append(names, fmt.Sprintf("%s (%s:%d)", fn.Name, fn.File.Path, fn.DefLine))
	}
	if len(funcs) > maxSuggestions {
		names = append(names, "and more")
	}
	return strings.Join(names, ", ")
}

func (x *Index) resolveLine(ctx context.Context, path, number string) ([]*Func, error) {
	line, err := strconv.Atoi(number)
	if err != nil || line < 1 {
		return nil, fmt.Errorf("%q is not a line number: write %s:LINE, or the function's dotted name", number, path)
	}
	if !x.has(filepath.Dir(path), filepath.Base(path)) {
		keys, err := x.searchable()
		if err != nil {
			return nil, err
		}
		keys = slices.DeleteFunc(keys, func(key string) bool { return !strings.HasSuffix(key, "/"+path) })
		if len(keys) == 0 {
			return nil, fmt.Errorf("no file %q in the repository: give a path relative to its root", path)
		}
		if len(keys) > 1 {
			return nil, fmt.Errorf("%q names several files, such as %s and %s: give more of the path", path, keys[0], keys[1])
		}
		path = keys[0]
	}
	file, err := x.File(ctx, path)
	if err != nil {
		return nil, err
	}
	if best := innermost(file.Funcs, line); best != nil {
		return best.namesakes(), nil
	}
	if len(file.Funcs) == 0 {
		return nil, fmt.Errorf("%s defines no function", file.Path)
	}
	distance := func(fn *Func) int { return max(fn.FirstLine-line, line-fn.EndLine) }
	near := slices.SortedStableFunc(slices.Values(file.Funcs), func(a, b *Func) int { return distance(a) - distance(b) })
	return nil, fmt.Errorf("line %d of %s is in no function; the nearest: %s", line, file.Path, listFuncs(near[:min(len(near), 3)]))
}

// search looks for one name, and dumps only the files that could define it.
type search struct {
	index  *Index
	name   string
	found  []*Func // one for each file and qualname
	broken error   // from the first candidate that does not compile
	fatal  error
}

func (s *search) look(ctx context.Context, key string, matches func(*Func) bool) {
	file, err := s.index.File(ctx, key)
	if _, ok := errors.AsType[*SyntaxError](err); ok {
		s.broken = cmp.Or(s.broken, err)
		return
	}
	if err != nil {
		s.fatal = cmp.Or(s.fatal, err)
		return
	}
	seen := map[string]bool{}
	for _, fn := range file.Funcs {
		if !seen[fn.Name] && matches(fn) {
			seen[fn.Name], s.found = true, append(s.found, fn)
		}
	}
}

// bySuffix also takes a name that spells the file's whole path, as src.shop.cart.total does.
func (s *search) bySuffix(ctx context.Context, keys []string) {
	parts := strings.Split(s.name, ".")
	for _, key := range keys {
		if len(s.found) > maxSuggestions || s.fatal != nil {
			return
		}
		dotted := "." + strings.ReplaceAll(strings.TrimSuffix(strings.TrimSuffix(key, ".py"), "/__init__"), "/", ".")
		if text, err := s.index.read(key); err == nil && mayDefine(text, dotted, parts) {
			s.look(ctx, key, func(fn *Func) bool {
				return strings.HasSuffix(dotted+strings.TrimPrefix(fn.Name, fn.File.Module), "."+s.name)
			})
		}
	}
}

// mayDefine reports whether each part of a dotted name is defined in a file's text or is in its path.
func mayDefine(text []byte, dottedPath string, parts []string) bool {
	for i, part := range slices.Backward(parts) {
		// How other letters are spelt depends on the file's encoding.
		ascii := !strings.ContainsFunc(part, func(r rune) bool { return r > unicode.MaxASCII })
		inPath := i < len(parts)-1 && strings.Contains(dottedPath+".", "."+part+".")
		if ascii && !inPath && !strings.HasPrefix(part, "<") && !defines(text, part) {
			return false
		}
	}
	return true
}

func defines(text []byte, name string) bool {
	for at := 0; name != ""; at++ {
		next := bytes.Index(text[at:], []byte(name))
		if next < 0 {
			break
		}
		at += next
		before, after := bytes.TrimRight(text[:at], " \t\f\\\r\n"), text[at+len(name):]
		keyword := bytes.HasSuffix(before, []byte("def")) || bytes.HasSuffix(before, []byte("class"))
		if keyword && bytes.IndexAny(after[:min(len(after), 1)], "([: \t\\") == 0 {
			return true
		}
	}
	return false
}

// nearest returns the functions whose names are most like the one that was not found.
func (s *search) nearest(ctx context.Context, keys []string) []*Func {
	wanted := strings.ToLower(s.name)
	last := wanted[strings.LastIndexByte(wanted, '.')+1:]
	def := regexp.MustCompile(`def +(\w+)`)
	distances := map[string]int{} // by file, of its nearest def; a file in the named module comes first
	for _, key := range keys {
		text, _ := s.index.read(key)
		best := len(last)/2 + 1
		for _, match := range def.FindAllSubmatch(text, -1) {
			if d := levenshtein.ComputeDistance(last, strings.ToLower(string(match[1]))); d < best {
				best, distances[key] = d, d
			}
		}
		if strings.Contains("."+wanted+".", "."+strings.ToLower(s.index.moduleName(key))+".") {
			distances[key] = -len(key)
		}
	}
	files := slices.SortedFunc(maps.Keys(distances), func(a, b string) int {
		return cmp.Or(distances[a]-distances[b], strings.Compare(a, b))
	})
	for _, key := range files[:min(len(files), maxSuggestions)] {
		s.look(ctx, key, func(fn *Func) bool { return isIdentifier(fn.CodeName) })
	}
	return closest(s.found, s.name)
}

// Match is Resolve over a given list of functions, such as those of a trace.
func Match(funcs []*Func, name string) ([]*Func, error) {
	name = strings.TrimSpace(name)
	where := func(matches func(*Func) bool) []*Func {
		return slices.DeleteFunc(slices.Clone(funcs), func(fn *Func) bool { return !matches(fn) })
	}
	if path, number, ok := strings.Cut(name, ".py:"); ok {
		line, _ := strconv.Atoi(number)
		inFile := where(func(fn *Func) bool { return strings.HasSuffix("/"+fn.File.Path, "/"+path+".py") })
		if best := innermost(inFile, line); best != nil {
			name = best.Name
		}
	}
	found := where(func(fn *Func) bool { return fn.Name == name })
	if len(found) == 0 {
		found = where(func(fn *Func) bool { return strings.HasSuffix(fn.Name, "."+name) })
	}
	distinct := slices.CompactFunc(slices.Clone(found), func(a, b *Func) bool { return a.Name == b.Name })
	switch {
	case len(distinct) > 1:
		return nil, ambiguous(name, distinct)
	case len(found) > 0:
		return found, nil
	case len(funcs) == 0:
		return nil, fmt.Errorf("no function %q", name)
	}
	return nil, fmt.Errorf("no function %q; the nearest: %s", name, listFuncs(closest(funcs, name)))
}

func ambiguous(name string, funcs []*Func) error {
	return fmt.Errorf("%q names several functions: %s; give more of the name, or file.py:LINE", name, listFuncs(funcs))
}

// innermost returns the innermost def around a line, else the outermost lambda or generator expression.
func innermost(funcs []*Func, line int) *Func {
	var best *Func
	for _, fn := range funcs {
		if fn.FirstLine <= line && line <= fn.EndLine &&
			(best == nil || isIdentifier(fn.CodeName) && fn.FirstLine >= best.FirstLine) {
			best = fn
		}
	}
	return best
}

// closest returns the few functions whose names end most like name.
func closest(funcs []*Func, name string) []*Func {
	wanted := strings.Split(strings.ToLower(name), ".")
	distance := map[*Func]int{}
	for _, fn := range funcs {
		parts := strings.Split(strings.ToLower(fn.Name), ".")
		suffix := parts[max(len(parts)-len(wanted), 0):]
		distance[fn] = levenshtein.ComputeDistance(strings.Join(wanted, "."), strings.Join(suffix, ".")) +
			2*levenshtein.ComputeDistance(wanted[len(wanted)-1], parts[len(parts)-1])
	}
	near := slices.SortedStableFunc(slices.Values(funcs), func(a, b *Func) int { return distance[a] - distance[b] })
	return near[:min(len(near), 3)]
}
