package replica

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fluxtrace/fluxtrace/collector/source"
)

const maxDocument = 32 << 10 // bytes

// documentTypes are those of text files that hold data, and never a program that a test might run.
var documentTypes = strings.Fields(".txt .json .yaml .yml .csv .tsv .xml .html .md .rst .sql .template")

// Document is a text file that tests read their input from. Its Module has no statements, and takes patches as any other.
type Document struct {
	*Module
	NamedIn *Module
	NamedBy *source.Node // a string
	// redirect has a path from the working directory lead to the copy, for as long as that is edited.
	redirect []Patch
}

// Documents returns the small text files of the tests that a string in them names.
func (r *Replica) Documents() []*Document {
	r.documents = nil
	for _, word := range r.nodes(IsString) {
		text := StringOf(word.node)
		if !slices.Contains(documentTypes, path.Ext(text)) || !fs.ValidPath(text) || !word.module.Intact(word.node) {
			continue
		}
		d, name := &Document{NamedIn: word.module, NamedBy: word.node}, text
		if r.Home == r.library.Root && r.isTestCode(name) && r.exists(name) {
			up := slices.Repeat([]string{".."}, strings.Count(word.module.Name, "/"))
			place := fmt.Sprintf("os.path.join(os.path.dirname(__file__), %q, %s)", path.Join(up...), word.module.Source(word.node))
			d.redirect = append(word.module.importing("os"), word.module.Replace(word.node, place))
		} else if at := slices.IndexFunc(r.data, func(file string) bool { return strings.HasSuffix("/"+file, "/"+text) }); at >= 0 {
			name = r.data[at]
		} else {
			continue
		}
		if d.Module = r.document(name); d.Module != nil {
			r.documents = append(r.documents, d)
		}
	}
	return r.documents
}

// document returns the one Module of a file, or nil if it is no small text.
func (r *Replica) document(name string) *Module {
	if m, ok := r.texts[name]; ok {
		return m
	}
	r.texts[name] = nil
	if info, err := os.Lstat(filepath.Join(r.Home, name)); err != nil || !info.Mode().IsRegular() || info.Size() > maxDocument {
		return nil
	}
	if data, err := os.ReadFile(filepath.Join(r.Home, name)); err == nil && utf8.Valid(data) && len(data) > 0 {
		file := &source.File{Path: name, Text: string(data)}
		whole := source.Span{Line: 1, EndLine: strings.Count(file.Text, "\n") + 2}
		r.texts[name] = &Module{File: file, Name: name, Tree: &source.Node{Span: whole}}
	}
	return r.texts[name]
}

// withDocuments returns the modules with the documents that are edited, and the edits with what those need.
func (r *Replica) withDocuments(edits []Patch) ([]*Module, []Patch) {
	modules, edits := slices.Clone(r.Modules), slices.Clone(edits)
	for _, d := range r.documents {
		if !slices.ContainsFunc(edits, func(edit Patch) bool { return edit.Module == d.Module }) {
			continue
		}
		if !slices.Contains(modules, d.Module) {
			modules = append(modules, d.Module)
		}
		for _, patch := range d.redirect {
			if !slices.Contains(edits, patch) {
				edits = append(edits, patch)
			}
		}
	}
	return modules, edits
}
