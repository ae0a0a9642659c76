package harvest

import (
	"context"
	"fmt"
	"math"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/fluxtrace/fluxtrace/collector"
)

var hunk = regexp.MustCompile(`^@@ -\S+ \+(\d+)(?:,(\d+))? @@`)

// newLines returns the lines of the working tree that were written after a revision or a date.
func newLines(ctx context.Context, root, since string) (map[string][][2]int, error) {
	base, err := baseOf(ctx, root, since)
	if err != nil {
		return nil, err
	}
	diff, err := collector.Git(ctx, root, "diff-index", "--relative", "-U0", "-M", "--no-prefix", base, "--", "*.py")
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
	untracked, err := collector.Git(ctx, root, "ls-files", "--others", "--exclude-standard", "--", "*.py")
	for file := range strings.Lines(untracked) {
		lines[strings.TrimSuffix(file, "\n")] = [][2]int{{1, math.MaxInt32}}
	}
	return lines, err
}

// baseOf returns the tree that --since compares with. A date without a zone is in UTC.
func baseOf(ctx context.Context, root, since string) (string, error) {
	if _, err := collector.Git(ctx, root, "rev-parse", "--verify", "HEAD"); err != nil {
		return "", fmt.Errorf("it needs a git repository with a commit: %w", err)
	}
	if commit, err := collector.Git(ctx, root, "rev-parse", "--verify", "--quiet", "--end-of-options", since+"^{commit}"); err == nil {
		return commit, nil
	}
	for _, layout := range []string{time.DateOnly, "2006-01", time.DateTime, "2006-01-02T15:04:05", time.RFC3339} {
		date, err := time.Parse(layout, since)
		if err != nil {
			continue
		}
		commit, err := collector.Git(ctx, root, "rev-list", "-1", "--first-parent", fmt.Sprintf("--min-age=%d", max(date.Unix()-1, 0)), "HEAD")
		if commit != "" || err != nil {
			return commit, err
		}
		if shallow, _ := collector.Git(ctx, root, "rev-parse", "--is-shallow-repository"); shallow == "true" {
			return "", fmt.Errorf("this shallow clone's history does not reach back to %s: run git fetch --unshallow", since)
		}
		return collector.Git(ctx, root, "hash-object", "-t", "tree", os.DevNull) // the empty tree: all is newer
	}
	return "", fmt.Errorf("%q is neither a revision of this repository nor a date such as 2025-06-30", since)
}
