package collector

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// runsAnything matches what is Python, or can start it without naming it.
var runsAnything = regexp.MustCompile(`(?i)python|pytest|\.py\b|\b(?:(?:ba|da|z|k)?sh|make|uv|tox|nox|poetry|pip)\b`)

// describeChild says what a process with these arguments was. Only a native program that names no
// interpreter is known not to run the repository's code.
func describeChild(args []string) trace.Child {
	if len(args) == 0 {
		return trace.Child{Program: "fork", Python: true}
	}
	return trace.Child{Program: filepath.Base(args[0]), Python: slices.ContainsFunc(args, runsAnything.MatchString) || !isNative(args[0])}
}

func isNative(program string) bool {
	path, err := exec.LookPath(program)
	if err != nil {
		return !strings.Contains(program, "/") // no such program, so nothing ran
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	start, _ := io.ReadAll(io.LimitReader(file, 2))
	return string(start) != "#!"
}
