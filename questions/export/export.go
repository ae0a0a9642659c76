// Package export writes a benchmark in the forms that other tools read. No export holds a path of this machine.
package export

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"text/template"

	"github.com/fluxtrace/fluxtrace/questions/suite"
)

// Format is a form of export.
type Format struct {
	Name  string
	write func(ctx context.Context, bench *suite.Suite, dir string) error
}

// Formats lists the forms of export.
func Formats() []Format {
	return []Format{{"sweflux", writeInstances}, {"hf", writeDataset}, {"inspect", writeTask}}
}

// Write makes the folder dir, whole or not at all. It must be new or empty.
func (f Format) Write(ctx context.Context, bench *suite.Suite, dir string) error {
	if err := bench.CheckNotEmpty(); err != nil {
		return err
	}
	if entries, err := os.ReadDir(dir); len(entries) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is in use: name a new folder with -o, or remove that one", dir)
	}
	target, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(target), ".fluxtrace-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	draft := filepath.Join(scratch, f.Name)
	if err := f.write(ctx, bench, draft); err != nil {
		return err
	}
	_ = os.Remove(target) // it is empty, if it is there
	return os.Rename(draft, target)
}

//go:embed templates/*.tmpl templates/task.py
var templates embed.FS

func parseTemplate(name string) (*template.Template, error) {
	return template.New(name).Funcs(template.FuncMap{
		"shell":    strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`, "`", "\\`").Replace, // for use in double quotes
		"markdown": markdown,
	}).ParseFS(templates, "templates/"+name, "templates/origin.md.tmpl")
}

// markdown keeps a name from being read as markup, in a table's cell too.
func markdown(text string) string {
	var escaped strings.Builder
	for _, char := range strings.Join(strings.Fields(text), " ") {
		if strings.ContainsRune("\\`*_[]<>|&", char) {
			escaped.WriteByte('\\')
		}
		escaped.WriteRune(char)
	}
	return escaped.String()
}

func fill(path, templateName string, data any) error {
	page, err := parseTemplate(templateName)
	if err != nil {
		return err
	}
	return suite.WriteFile(path, func(w io.Writer) error { return page.Execute(w, data) })
}
