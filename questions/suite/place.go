package suite

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/python"
)

// Place is where a repository and its interpreter are on this machine.
type Place struct {
	Repo   string `json:"repo"`
	Python string `json:"python,omitempty"`
}

// Relocate overrides the places of repositories and interpreters, each given as [NAME=]PATH. An
// interpreter without a name serves all repositories. The folder is not changed.
func (s *Suite) Relocate(repos, pythons []string) error {
	for _, text := range repos {
		name, path, err := s.named(text)
		if err != nil {
			return err
		}
		if name == "" && len(s.Manifest.Repos) != 1 {
			return fmt.Errorf("the benchmark has several repositories (%s): use --repo NAME=%s", s.names(), path)
		}
		name = cmp.Or(name, s.Manifest.Repos[0].Name)
		place := s.Places[name]
		// An environment inside the old checkout would import the old code.
		if !exists(place.Python) || strings.HasPrefix(place.Python, place.Repo+string(filepath.Separator)) {
			place.Python = ""
		}
		if place.Repo, err = filepath.Abs(path); err != nil {
			return err
		}
		s.Places[name] = place
	}
	for _, text := range pythons {
		name, path, err := s.named(text)
		if err != nil {
			return err
		}
		if path == "" {
			return fmt.Errorf("--python %q names no interpreter: use [NAME=]PATH", text)
		}
		if path, err = python.Locate(s.Places[name].Repo, path); err != nil {
			return err
		}
		for _, repo := range s.Manifest.Repos {
			if name == "" || name == repo.Name {
				s.Places[repo.Name] = Place{Repo: s.Places[repo.Name].Repo, Python: path}
			}
		}
	}
	return nil
}

func (s *Suite) named(text string) (name, path string, err error) {
	name, path, found := strings.Cut(text, "=")
	switch {
	case found && s.Repo(name) != nil:
		return name, path, nil
	case found && !exists(text):
		return "", "", fmt.Errorf("the benchmark has no repository %q: it has %s", name, s.names())
	}
	return "", text, nil
}

func (s *Suite) names() string {
	var names []string
	for _, repo := range s.Manifest.Repos {
		names = append(names, repo.Name)
	}
	return strings.Join(names, ", ")
}

// Root returns the folder of a repository. One that has no place is looked for in the working directory.
func (s *Suite) Root(name string) (string, error) {
	repo, root := s.Repo(name), s.Places[name].Repo
	switch {
	case repo == nil:
		return "", fmt.Errorf("the benchmark has no repository %q: it has %s", name, s.names())
	case root != "" && exists(root):
		return root, nil
	case len(repo.Used) > 0 && !slices.ContainsFunc(repo.Used, func(file string) bool { return !exists(file) }):
		return filepath.Abs(".")
	case root != "":
		return "", fmt.Errorf("the repository %s is not at %s: say where it is with --repo %[1]s=DIR", name, root)
	}
	return "", fmt.Errorf("say where the repository %s is, with --repo %[1]s=DIR", name)
}

// Config returns base, completed to run a repository's tests as they ran when its questions were
// made. Variables that were given with --env come from base.Env, else from our own environment.
func (s *Suite) Config(name string, base collector.Config) (collector.Config, error) {
	root, err := s.Root(name)
	if err != nil {
		return base, err
	}
	repo, python := s.Repo(name), s.Places[name].Python
	if python != "" && !exists(python) {
		return base, fmt.Errorf("the interpreter of %s is not at %s: give one with --python %[1]s=PATH", name, python)
	}
	base.Repo, base.Python = root, python
	base.PytestArgs = slices.Concat(repo.PytestArgs, base.PytestArgs)
	given := EnvNames(base.Env)
	base.Env = slices.Clone(base.Env)
	for _, variable := range repo.Env {
		if !slices.Contains(given, variable) {
			base.Env = append(base.Env, variable)
		}
	}
	return base, nil
}

// Project opens a repository as Config describes it. The caller closes it.
func (s *Suite) Project(ctx context.Context, name string, base collector.Config) (*collector.Project, error) {
	config, err := s.Config(name, base)
	if err != nil {
		return nil, err
	}
	return collector.Open(ctx, config)
}

// EnvNames returns the names of NAME[=VALUE] settings, sorted.
func EnvNames(env []string) []string {
	var names []string
	for _, setting := range env {
		name, _, _ := strings.Cut(setting, "=")
		names = append(names, name)
	}
	return union(names, nil)
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}
