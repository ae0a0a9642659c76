package suite

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Repo is a repository and its environment, as they were when its questions were made.
type Repo struct {
	Name       string            `json:"name"`
	Commit     string            `json:"commit,omitempty"`
	Dirty      bool              `json:"dirty"` // it differed from Commit
	Python     string            `json:"python"`
	Seed       int64             `json:"seed"`
	Env        []string          `json:"env,omitempty"` // the names given with --env
	PytestArgs []string          `json:"pytest_args,omitempty"`
	Packages   map[string]string `json:"packages"` // name to version
	// Used lists the Files whose code the questions' tests ran.
	Used []string `json:"used"`
	// Files has the hash of each Python file, and of pytest's configuration.
	Files map[string]string `json:"files"`
}

// ChangedUsed returns those of the Used files under root that have changed or gone.
func (r *Repo) ChangedUsed(root string) []string {
	used := maps.Clone(r.Files)
	maps.DeleteFunc(used, func(file, _ string) bool { return !slices.Contains(r.Used, file) })
	return ChangedFiles(root, used)
}

// Drift is how a repository and its environment differ from those that a benchmark was made from.
type Drift struct {
	Used        []string `json:"changed_files,omitempty"`       // changed files that the questions' tests ran
	Other       []string `json:"other_changed_files,omitempty"` // changed files in which they ran no function
	Environment []string `json:"environment,omitempty"`         // each difference in words
}

// Drift compares the repository as recorded with its state now.
func (r *Repo) Drift(now Repo) Drift {
	var drift Drift
	for _, name := range slices.Sorted(maps.Keys(r.Files)) {
		switch {
		case now.Files[name] == r.Files[name]:
		case slices.Contains(r.Used, name):
			drift.Used = append(drift.Used, name)
		default:
			drift.Other = append(drift.Other, name)
		}
	}
	if now.Python != r.Python {
		drift.Environment = append(drift.Environment, fmt.Sprintf("Python was %s and is %s", r.Python, now.Python))
	}
	for _, name := range slices.Sorted(maps.Keys(r.Packages)) {
		switch version, ok := now.Packages[name]; {
		case !ok:
			drift.Environment = append(drift.Environment, fmt.Sprintf("%s %s is no longer installed", name, r.Packages[name]))
		case version != r.Packages[name]:
			drift.Environment = append(drift.Environment, fmt.Sprintf("%s was %s and is %s", name, r.Packages[name], version))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(now.Packages)) {
		if _, ok := r.Packages[name]; !ok {
			drift.Environment = append(drift.Environment, fmt.Sprintf("%s %s is new", name, now.Packages[name]))
		}
	}
	return drift
}

// String names the differences, the gravest first. It is empty if there are none.
func (d Drift) String() string {
	var parts []string
	if files := slices.Concat(d.Used, d.Other); len(files) > 0 {
		parts = append(parts, "changed since the questions were made: "+Few(files))
	}
	if len(d.Environment) > 0 {
		parts = append(parts, "the environment has changed: "+Few(d.Environment))
	}
	return strings.Join(parts, "; ")
}
