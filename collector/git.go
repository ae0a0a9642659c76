package collector

import (
	"context"
	"errors"
	"os/exec"
	"strings"
)

// Git runs git in a repository, and returns what it printed.
func Git(ctx context.Context, root string, args ...string) (string, error) {
	// Without the locks git does not refresh its index, which would be a write to the repository.
	command := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks", "-c", "core.quotePath=false", "-C", root}, args...)...)
	out, err := command.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = errors.New(strings.TrimSpace(string(exit.Stderr)))
	}
	return strings.TrimSpace(string(out)), err
}

// Commit returns the commit that the repository has checked out, or "" if git cannot tell.
func (p *Project) Commit(ctx context.Context) string {
	commit, err := Git(ctx, p.Root, "rev-parse", "--verify", "-q", "HEAD")
	if err != nil {
		return ""
	}
	return commit
}
