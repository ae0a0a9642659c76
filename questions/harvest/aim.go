package harvest

import (
	"context"
	"fmt"
	"math"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/source"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

// aim is the code that questions may be about. Its zero value is all the repository's own code.
type aim struct {
	Funcs    map[string]string   // those of --func, with their files
	Files    map[string]bool     // those of --file
	Since    map[string][][2]int // the stretches of each file that are new; nil without --since
	Excluded map[string]bool     // files and functions
}

// sideFolders hold code that is not the project's product. It is harvested only if aimed at.
var sideFolders = []string{"doc", "docs", "example", "examples", "benchmarks", "testing", "vendor", "_vendor", "vendored", "_vendored", "third_party"}

func newAim(ctx context.Context, project *collector.Project, options Options) (*aim, error) {
	a := &aim{Funcs: map[string]string{}, Files: map[string]bool{}, Excluded: map[string]bool{}}
	for _, name := range options.Funcs {
		found, err := project.Source.Resolve(ctx, name)
		if err != nil {
			return nil, fmt.Errorf("--func: %w", err)
		}
		a.Funcs[found[0].Name] = found[0].File.Path
	}
	for _, place := range options.Files {
		files, err := project.Source.List([]string{place}, false)
		if err == nil && len(files) == 0 {
			err = fmt.Errorf("there is no Python file in %s", place)
		}
		if err != nil {
			return nil, fmt.Errorf("--file: %w", err)
		}
		for _, file := range files {
			a.Files[file] = true
		}
	}
	for _, pattern := range options.Exclude {
		names, err := excluded(ctx, project.Source, pattern)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			a.Excluded[name] = true
		}
	}
	if options.Since == "" {
		return a, nil
	}
	var err error
	if a.Since, err = newLines(ctx, project.Root, options.Since); err == nil && len(a.files()) == 0 {
		err = fmt.Errorf("no Python code but tests has changed since %s: give an earlier one", options.Since)
	}
	if err != nil {
		return nil, fmt.Errorf("--since: %w", err)
	}
	return a, nil
}

// excluded returns the files that a path or a pattern names, or else the function.
func excluded(ctx context.Context, index *source.Index, pattern string) ([]string, error) {
	if files, err := index.List([]string{pattern}, false); err == nil {
		return files, nil
	}
	files, err := index.List([]string{"."}, false)
	if err != nil {
		return nil, err
	}
	files = slices.DeleteFunc(files, func(file string) bool {
		for ; file != "."; file = path.Dir(file) {
			whole, _ := path.Match(path.Clean(pattern), file)
			if base, _ := path.Match(path.Clean(pattern), path.Base(file)); whole || base {
				return false
			}
		}
		return true
	})
	if len(files) > 0 {
		return files, nil
	}
	funcs, err := index.Resolve(ctx, pattern)
	if err != nil {
		return nil, fmt.Errorf("--exclude %s names no file or folder, and no function: %w", pattern, err)
	}
	return []string{funcs[0].Name}, nil
}

func (a *aim) narrow() bool { return len(a.Funcs) > 0 || len(a.Files) > 0 || a.Since != nil }

// files returns the files that a narrow aim lies in.
func (a *aim) files() []string {
	var files []string
	for _, file := range a.Funcs {
		files = append(files, file)
	}
	for file := range a.Files {
		files = append(files, file)
	}
	if len(files) == 0 {
		for file := range a.Since {
			files = append(files, file)
		}
	}
	files = slices.DeleteFunc(files, source.IsTest)
	slices.Sort(files)
	return slices.Compact(files)
}

// has reports whether questions may be about a function.
func (a *aim) has(fn *source.Func) bool {
	file := fn.File.Path
	switch {
	case a.Excluded[file] || a.Excluded[fn.Name]:
		return false
	case a.Since != nil && !slices.ContainsFunc(a.Since[file], func(lines [2]int) bool { return lines[0] <= fn.EndLine && fn.FirstLine <= lines[1] }):
		return false
	case len(a.Funcs) > 0 || len(a.Files) > 0:
		return a.Funcs[fn.Name] != "" || a.Files[file]
	}
	return !slices.ContainsFunc(strings.Split(path.Dir(file), "/"), func(folder string) bool { return slices.Contains(sideFolders, folder) })
}

// affinity guesses from a test file's path and text how likely its tests are to reach a narrow aim.
func (a *aim) affinity(root, testFile string) int {
	if !a.narrow() {
		return 0
	}
	data, _ := os.ReadFile(filepath.Join(root, testFile)) // an unreadable file just ranks last
	text, best := string(data), 0
	for _, file := range a.files() {
		module, score := strings.TrimSuffix(strings.TrimSuffix(file, ".py"), "/__init__"), 0
		for i, hit := range []bool{
			strings.Contains(testFile, path.Base(path.Dir(module))),
			strings.Contains(text, strings.TrimLeft(path.Base(module), "_")),
			strings.Contains(testFile, strings.TrimLeft(path.Base(module), "_")),
		} {
			if hit {
				score += i + 1
			}
		}
		best = max(best, score)
	}
	return best + 4*a.mentions(text)
}

// mentions is 1 if a text has the bare name of a function of --func.
func (a *aim) mentions(text string) int {
	for name := range a.Funcs {
		if strings.Contains(text, strings.Trim(path.Ext(name), "._")) {
			return 1
		}
	}
	return 0
}

var hunk = regexp.MustCompile(`^@@ -\S+ \+(\d+)(?:,(\d+))? @@`)

// newLines returns the lines of the working tree that were written after a revision or a date.
func newLines(ctx context.Context, root, since string) (map[string][][2]int, error) {
	base, err := baseOf(ctx, root, since)
	if err != nil {
		return nil, err
	}
	diff, err := suite.Git(ctx, root, "diff-index", "--relative", "-U0", "-M", "--no-prefix", base, "--", "*.py")
	if err != nil {
		return nil, err
	}
	lines, file := map[string][][2]int{}, ""
	for line := range strings.Lines(diff) {
		if name, ok := strings.CutPrefix(line, "+++ "); ok {
			file = strings.TrimRight(name, "\t\n")
		} else if match := hunk.FindStringSubmatch(line); match != nil && match[2] != "0" {
			first, _ := strconv.Atoi(match[1])
			count, _ := strconv.Atoi(match[2])
			lines[file] = append(lines[file], [2]int{first, first + max(count, 1) - 1})
		}
	}
	untracked, err := suite.Git(ctx, root, "ls-files", "--others", "--exclude-standard", "--", "*.py")
	for file := range strings.Lines(untracked) {
		lines[strings.TrimSuffix(file, "\n")] = [][2]int{{1, math.MaxInt32}}
	}
	return lines, err
}

// baseOf returns the tree that --since compares with. A date without a zone is in UTC.
func baseOf(ctx context.Context, root, since string) (string, error) {
	if _, err := suite.Git(ctx, root, "rev-parse", "--verify", "HEAD"); err != nil {
		return "", fmt.Errorf("it needs a git repository with a commit: %w", err)
	}
	if commit, err := suite.Git(ctx, root, "rev-parse", "--verify", "--quiet", "--end-of-options", since+"^{commit}"); err == nil {
		return commit, nil
	}
	for _, layout := range []string{time.DateOnly, "2006-01", time.DateTime, "2006-01-02T15:04:05", time.RFC3339} {
		date, err := time.Parse(layout, since)
		if err != nil {
			continue
		}
		commit, err := suite.Git(ctx, root, "rev-list", "-1", "--first-parent", fmt.Sprintf("--min-age=%d", max(date.Unix()-1, 0)), "HEAD")
		if commit != "" || err != nil {
			return commit, err
		}
		if shallow, _ := suite.Git(ctx, root, "rev-parse", "--is-shallow-repository"); shallow == "true" {
			return "", fmt.Errorf("this shallow clone's history does not reach back to %s: run git fetch --unshallow", since)
		}
		return suite.Git(ctx, root, "hash-object", "-t", "tree", os.DevNull) // the empty tree: all is newer
	}
	return "", fmt.Errorf("%q is neither a revision of this repository nor a date such as 2025-06-30", since)
}
