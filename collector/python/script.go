package python

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"os/exec"
	"strings"
	"time"
)

// preamble takes the working directory off a script's import path.
const preamble = "import sys; sys.path = [p for p in sys.path if p]\n"

// report runs a script in dir, whose modules it cannot import, and decodes the JSON that it prints
// on a line of its own: start-up hooks may print too.
func report(ctx context.Context, python, dir string, env []string, script string, into any) error {
	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, errors.New("no answer within a minute"))
	defer cancel()
	cmd := exec.CommandContext(ctx, python, "-B", "-c", preamble+script)
	cmd.Dir, cmd.Env = dir, env
	printed, err := output(ctx, cmd)
	if err != nil {
		return err
	}
	for line := range bytes.Lines(printed) {
		if bytes.HasPrefix(line, []byte("{")) && json.Unmarshal(line, into) == nil {
			return nil
		}
	}
	return errors.New("it did not run the script that it was given")
}

// output runs cmd. Its error ends with the last lines of the command's own complaint.
func output(ctx context.Context, cmd *exec.Cmd) ([]byte, error) {
	cmd.WaitDelay = time.Second
	printed, err := cmd.Output()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		lines := strings.Split(strings.TrimSpace(string(exit.Stderr)), "\n")
		return nil, errors.New(strings.Join(lines[max(0, len(lines)-3):], "\n"))
	}
	return printed, err
}
