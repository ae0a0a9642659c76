package doctor

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector"
)

// topLevelModules maps each name that the repository offers for import to its repo-relative file or folder.
func topLevelModules(project *collector.Project) (map[string]string, error) {
	files, err := project.Source.List([]string{"."}, true)
	modules := map[string]string{}
	for _, file := range files {
		root, rest, _ := strings.Cut(file, "/")
		if _, isPackage := slices.BinarySearch(files, root+"/__init__.py"); isPackage || root != "src" && root != "lib" {
			root, rest = ".", file
		}
		top, _, isFolder := strings.Cut(rest, "/")
		// A plain folder at the root, such as docs, is not meant as a namespace package.
		if name := strings.TrimSuffix(top, ".py"); !strings.Contains(name, ".") && (root != "." || !isFolder || rest == top+"/__init__.py") {
			modules[name] = path.Join(root, top)
		}
	}
	return modules, err
}

func (e *examination) imports(context.Context) Check {
	if e.seen.Origins == nil {
		return uncollected
	}
	var own, absent []string
	var finding *Check
	for _, name := range slices.Sorted(maps.Keys(e.seen.Origins)) {
		origin, place := strings.TrimSuffix(e.seen.Origins[name], "/__init__.py"), e.modules[name]
		ours, _ := os.Stat(filepath.Join(e.project.Root, place))
		theirs, _ := os.Stat(origin)
		switch {
		case origin == "":
			absent = append(absent, place)
		case os.SameFile(ours, theirs):
			own = append(own, name)
		case finding == nil || finding.Status == Warning:
			finding = &Check{Status: Warning, Detail: fmt.Sprintf("%s is imported from %s, a copy that will not follow edits", name, origin), Remedy: useCheckout(place)}
			if file := e.firstDifference(place, origin); file != "" {
				finding.Status, finding.Detail = Failed, fmt.Sprintf("%s is imported from %s, which differs from this checkout in %s", name, origin, file)
			}
		}
	}
	switch {
	case finding != nil:
		return *finding
	case len(absent) > 0:
		return Check{Status: Warning, Detail: "the tests cannot import " + few(absent), Remedy: useCheckout(absent[0])}
	case len(own) == 0:
		return Check{Status: Warning, Detail: "found no module or package at the root, in src or in lib, so none was checked", Remedy: "check that --repo is the repository's root"}
	}
	return passed("from this checkout: %s", few(own))
}

func useCheckout(place string) string {
	return "install the checkout with `pip install -e .`, or put it first with --env PYTHONPATH=" + path.Dir(place)
}

// firstDifference returns a file of the module at place that the copy has with other text or, if they share none, place.
func (e *examination) firstDifference(place, copied string) string {
	files, _ := e.project.Source.List([]string{place}, true)
	difference := place
	for _, file := range files {
		ours, _ := os.ReadFile(filepath.Join(e.project.Root, file))
		theirs, err := os.ReadFile(copied + strings.TrimPrefix(file, place))
		if err == nil && !bytes.Equal(ours, theirs) {
			return file
		} else if err == nil {
			difference = ""
		}
	}
	return difference
}
