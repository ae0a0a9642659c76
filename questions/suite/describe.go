package suite

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector"
)

// Describe returns a repository and its environment as they are now.
func Describe(ctx context.Context, project *collector.Project, name string) (Repo, error) {
	repo := Repo{Name: name, Commit: project.Commit(ctx), Python: project.Python.Version, Env: EnvNames(project.Config.Env)}
	for _, arg := range project.Config.PytestArgs {
		repo.PytestArgs = append(repo.PytestArgs, strings.ReplaceAll(arg, project.Root+"/", "")) // pytest runs in the root
	}
	var err error
	if repo.Files, err = HashSources(project.Root); err != nil {
		return repo, err
	}
	if repo.Packages, err = project.Python.Packages(ctx); err != nil || repo.Commit == "" {
		return repo, err
	}
	changed, err := collector.Git(ctx, project.Root, "status", "--porcelain", "--untracked-files=no", "--", ".")
	if err != nil {
		return repo, err
	}
	untracked, err := collector.Git(ctx, project.Root, "ls-files", "-z", "--others", "--exclude-standard", "--", "*.py")
	repo.Dirty = changed != ""
	for file := range strings.SplitSeq(untracked, "\x00") {
		repo.Dirty = repo.Dirty || repo.Files[file] != ""
	}
	return repo, err
}

// ByBaseName renames a variant's tests in the text of an answer or a question, given their absolute
// ids. A trace names a test by its base name only if it lies outside the repository, and a variant
// must be the same wherever its folder is.
func ByBaseName(text string, tests []string, root string) string {
	for _, test := range tests {
		path, err := filepath.EvalSymlinks(collector.FileOf(test))
		if inside, ok := strings.CutPrefix(path, root+"/"); ok && err == nil {
			text = strings.ReplaceAll(text, inside, filepath.Base(path))
		}
	}
	return text
}
