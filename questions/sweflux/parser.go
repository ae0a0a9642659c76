package sweflux

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/fluxtrace/fluxtrace/collector/python"
)

//go:embed run_parser.py
var parserRunner []byte

// parse runs an instance's parser on the logs in the stage, and returns the oracle.json that it wrote.
func (r *Reproducer) parse(ctx context.Context, inst *instance) (any, error) {
	out := flagValue(inst.parser, "--out")
	runner, errorLog := filepath.Join(r.stage.scratch, "run_parser.py"), filepath.Join(r.stage.scratch, "parser.log")
	stderr, err := os.Create(errorLog)
	if err != nil {
		return nil, err
	}
	defer stderr.Close()
	env, _, err := python.Environ(r.config.Env)
	if err := errors.Join(err, os.WriteFile(runner, parserRunner, 0o600),
		r.stage.root.RemoveAll(r.stage.name(out)), r.stage.root.MkdirAll(path.Dir(r.stage.name(out)), 0o700)); err != nil {
		return nil, err
	}

	timed, cancel := context.WithTimeout(ctx, r.config.Timeout)
	defer cancel()
	cmd := exec.CommandContext(timed, r.config.Python, append([]string{runner, r.stage.dir}, r.parserArgs(inst)...)...)
	cmd.Env = append(append(env, "PYTHONHASHSEED=0", "PYTHONPYCACHEPREFIX="+r.bytecode), r.environment(inst.runs[len(inst.runs)-1])...)
	cmd.Dir, cmd.Stderr, cmd.SysProcAttr = r.stage.dir, stderr, &syscall.SysProcAttr{Setpgid: true}
	err = cmd.Run()
	if cmd.Process != nil {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // what it started
	}
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case timed.Err() != nil:
		return nil, fmt.Errorf("the parser ran for over %s: raise --timeout", r.config.Timeout)
	case err != nil:
		return nil, fmt.Errorf("the parser failed (%w): %s", err, lastLine(errorLog))
	}
	written, err := readJSON(r.stage.path(out))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("the parser wrote nothing to its --out")
	} else if err != nil {
		return nil, fmt.Errorf("the parser's %w", err)
	}
	return written, nil
}

// parserArgs returns the parser's command line with its paths in the stage.
func (r *Reproducer) parserArgs(inst *instance) []string {
	args := []string{r.stage.path(inst.parser[0])}
	for _, word := range inst.parser[1:] {
		flag := ""
		if name, _, ok := strings.Cut(word, "="); ok && strings.HasPrefix(word, "--") {
			flag = name + "="
		}
		switch value := word[len(flag):]; {
		case value == testbed:
			word = flag + r.stage.dir
		case path.IsAbs(value) || value == flagValue(inst.parser, "--out"):
			word = flag + r.stage.path(value)
		}
		args = append(args, word)
	}
	return args
}

// lastLine returns the end of a traceback.
func lastLine(name string) string {
	const most = 400
	text, _ := readText(name)
	line := strings.TrimSpace(string(text))
	line = line[strings.LastIndexByte(line, '\n')+1:]
	return strings.ToValidUTF8(line[:min(len(line), most)], "")
}
