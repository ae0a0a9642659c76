package replica

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/source"
)

const (
	wholeFolder = 256 << 10 // bytes; of a larger folder, only the files that the code names are copied
	maxData     = 32 << 20
)

// findData finds the files that the modules may reach from their own __file__: those in or above
// their folders that a string in the code names. Paths from the working directory need no copy.
func (r *Replica) findData() error {
	var words, folders []string
	extendsPath := false
	for _, m := range r.Modules {
		m.Walk(m.Tree, func(n *source.Node) bool {
			switch {
			case IsString(n) && len(n.Attr("value")) < 200:
				words = append(words, StringOf(n))
			case n.Attr("id") == "__file__" || slices.Contains([]string{"fspath", "rootdir", "rootpath"}, n.Attr("attr")) ||
				n.Is("Attribute") && m.Source(n) == "request.path":
				folders = append(folders, ancestors(m.Name)...)
			case n.Is("Attribute") && m.Source(n) == "sys.path":
				extendsPath = true
			}
			return true
		})
	}
	for _, test := range r.Tests {
		file, names, param := splitID(test)
		words = slices.Concat(words, names, strings.Split(param, "-"), []string{param, strings.TrimSuffix(path.Base(file), ".py")})
		if len(folders) > 0 {
			folders = append(folders, path.Dir(file))
		}
	}
	for _, folder := range sortedSet(folders) {
		for _, name := range r.named(folder, sortedSet(words)) {
			if init := path.Join(name, "__init__.py"); r.isTestCode(name) || !r.holdsPython(name) {
				r.addData(name, words)
			} else if extendsPath && !r.exists(init) && path.Ext(name) != ".py" {
				r.addImportPath(name)
			}
		}
	}
	r.data = sortedSet(r.data)
	var size int64
	for _, name := range r.data {
		if info, err := os.Stat(filepath.Join(r.Home, name)); err == nil {
			size += info.Size()
		}
	}
	if size > maxData {
		return fmt.Errorf("its data is larger than %d MiB", maxData>>20)
	}
	return nil
}

func sortedSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

// named returns what the words name in a folder, as paths, patterns or format strings. Hidden files
// may hold secrets, and a benchmark is published.
func (r *Replica) named(folder string, words []string) []string {
	var names []string
	for _, word := range words {
		if at := strings.IndexAny(word, "{%"); at >= 0 {
			word = path.Dir(word[:at] + "_")
		}
		name := path.Join(folder, word)
		if word == "" || !fs.ValidPath(name) || name == "." || name == folder || strings.Trim(word, "*/.") == "" {
			continue
		}
		matches, _ := fs.Glob(os.DirFS(r.Home), name) // A word that is no pattern names nothing.
		for _, match := range matches {
			holdsModule := slices.ContainsFunc(r.Modules, func(m *Module) bool { return strings.HasPrefix(m.Name+"/", match+"/") })
			if !holdsModule && !strings.Contains("/"+match, "/.") {
				names = append(names, match)
			}
		}
	}
	return names
}

func (r *Replica) holdsPython(name string) bool {
	home := os.DirFS(r.Home)
	direct, _ := fs.Glob(home, name+"/*.py")
	nested, _ := fs.Glob(home, name+"/*/__init__.py")
	return path.Ext(name) == ".py" || len(direct)+len(nested) > 0
}

// addData adds a file or a folder. Links are left out, since they may lead out of the repository.
func (r *Replica) addData(top string, words []string) {
	var all, named []string
	var size int64
	_ = filepath.WalkDir(filepath.Join(r.Home, top), func(place string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil // What cannot be read, the test did not read.
		}
		name, base := filepath.ToSlash(place[len(r.Home)+1:]), entry.Name()
		info, err := entry.Info()
		switch {
		case entry.IsDir() && (base[0] == '.' || base == "__pycache__"):
			return fs.SkipDir
		case err != nil || !info.Mode().IsRegular() || base[0] == '.' || base == "conftest.py":
		default:
			all, size = append(all, name), size+info.Size()
			stem := strings.TrimSuffix(base, path.Ext(base))
			if name == top || slices.ContainsFunc(words, func(word string) bool { return word == stem || path.Base(word) == base }) {
				named = append(named, name)
			}
		}
		return nil
	})
	switch {
	case len(all) == 0:
		if info, err := os.Lstat(filepath.Join(r.Home, top)); err == nil && info.IsDir() {
			r.emptyFolders = append(r.emptyFolders, top)
		}
	case size <= wholeFolder:
		r.data = append(r.data, all...)
	case len(named) > 0:
		r.data = append(r.data, named...)
	default:
		r.data = append(r.data, all[0]) // The folder must at least exist.
	}
}
