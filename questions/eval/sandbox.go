package eval

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/fluxtrace/fluxtrace/collector/python"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

// SandboxOptions say what an agent is given beside the question.
type SandboxOptions struct {
	Env     []string // NAME or NAME=VALUE
	Mounts  []string // files and folders that it may read
	Timeout time.Duration
}

// The folders of one question's scratch space.
const workDir, homeDir, tempDir = "work", "home", "tmp"

// sandbox runs an agent's command.
type sandbox struct {
	Protocol
	SandboxOptions
	script  string                 // Agent, as it runs from any folder
	env     []string               // NAME=VALUE
	secrets []string               // values in env or in ours that must not be stored
	places  map[string]suite.Place // by repository
	view    []string               // bubblewrap's arguments that make the file system
	root    string                 // holds each question's scratch space
}

var secretName = regexp.MustCompile(`(?i)(key|token|secret|password|passwd|credentials?|auth)$|secret`)

func newSandbox(ctx context.Context, bench *suite.Suite, runDir string, protocol Protocol, options SandboxOptions) (*sandbox, error) {
	s := &sandbox{Protocol: protocol, SandboxOptions: options, script: protocol.Agent, places: bench.Places}
	env, _, err := python.Environ(options.Env)
	if err != nil {
		return nil, err
	}
	s.env = env
	for _, setting := range slices.Concat(os.Environ(), env, strings.Fields(s.Agent)) {
		if name, value, _ := strings.Cut(setting, "="); secretName.MatchString(name) {
			s.secrets = append(s.secrets, strings.Trim(value, `'"`))
		}
	}
	if s.root, err = os.MkdirTemp("", "fluxtrace-agent-"); err != nil {
		return nil, err
	}
	var programs []string
	s.script, programs = anchor(s.Agent)
	if !s.Unconfined {
		err = s.confine(ctx, bench, runDir, programs)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *sandbox) close() { _ = os.RemoveAll(s.root) }

// confine lays out what the agent sees, and tries that once.
func (s *sandbox) confine(ctx context.Context, bench *suite.Suite, runDir string, programs []string) (err error) {
	const remedy = "or pass --unconfined, which marks the run as one that could execute code"
	if _, err := exec.LookPath("bwrap"); err != nil {
		return errors.New("an agent is confined with bubblewrap (bwrap), which is not installed: install it (Linux only), " + remedy)
	}
	hidden, needed := []string{bench.Dir, runDir, s.root}, slices.Concat(s.Mounts, programs)
	for _, repo := range bench.Manifest.Repos {
		if root, err := bench.Root(repo.Name); err == nil && s.Executes {
			hidden = append(hidden, filepath.Join(root, ".git"), filepath.Join(root, ".env"))
			needed = append(needed, root, filepath.Dir(filepath.Dir(cmp.Or(s.places[repo.Name].Python, "/"))))
		} else if err == nil {
			hidden = append(hidden, root)
		}
	}
	if s.Executes {
		s.view = wholeSystem(needed, hidden)
	} else if s.view, err = bareSystem(programs, s.Mounts, hidden); err != nil {
		return err
	}
	scratch, err := s.newScratch()
	if err != nil {
		return err
	}
	const probe = `test -s "$1" && echo "the benchmark"; test "$2" = true || for p in python python3 pypy3; do $p -c '' 2>/dev/null && echo $p; done; true`
	check := s.command(ctx, scratch, "", probe, "sh", filepath.Join(bench.Dir, suite.QuestionsFile), fmt.Sprint(s.Executes))
	out, err := check.CombinedOutput()
	if err != nil {
		return fmt.Errorf("bubblewrap cannot confine the agent here (%s): allow user namespaces, %s", bytes.TrimSpace(out), remedy)
	} else if len(out) > 0 {
		return fmt.Errorf("the confined agent could still reach %s: move it out of the system's folders and of --agent-mount, %s",
			bytes.TrimSpace(out), remedy)
	}
	return nil
}

func (s *sandbox) newScratch() (string, error) {
	scratch, err := os.MkdirTemp(s.root, "")
	for _, name := range []string{workDir, homeDir, tempDir} {
		if err == nil {
			err = os.Mkdir(filepath.Join(scratch, name), 0o700)
		}
	}
	return scratch, err
}

// command runs a shell script in a scratch space, for a question about repo.
func (s *sandbox) command(ctx context.Context, scratch, repo, script string, args ...string) *exec.Cmd {
	work, temp := filepath.Join(scratch, workDir), filepath.Join(scratch, tempDir)
	line, env := slices.Concat([]string{"/bin/sh", "-c", script}, args), slices.Clone(s.env)
	if interpreter := s.places[repo].Python; s.Executes && interpreter != "" {
		env = append(env, "PATH="+filepath.Dir(interpreter)+string(os.PathListSeparator)+os.Getenv("PATH"))
	}
	if !s.Unconfined {
		env = append(env, "HOME="+filepath.Join(scratch, homeDir), "TMPDIR="+temp)
		// The network stays, since an agent must reach its model. Without capabilities, even root cannot lift a mount.
		line = slices.Concat(
			[]string{"bwrap", "--unshare-all", "--share-net", "--die-with-parent", "--new-session", "--cap-drop", "ALL"},
			s.view, []string{"--bind", scratch, scratch, "--chdir", work, "--"}, line)
	}
	cmd := exec.CommandContext(ctx, line[0], line[1:]...)
	cmd.Dir, cmd.Env = work, env
	return cmd
}

var (
	shellWord  = regexp.MustCompile(`"[^"]*"|'[^']*'|[^\s;|&<>()'"]+`)
	scriptName = regexp.MustCompile(`\.(sh|bash|[cm]?js|ts|pl|rb)$`)
)

// anchor finds the files of a command's program and scripts, and makes their relative paths absolute,
// since it runs in another folder.
func anchor(command string) (script string, programs []string) {
	first := true
	script = shellWord.ReplaceAllStringFunc(command, func(word string) string {
		name := strings.Trim(word, `"'`)
		if strings.Contains(name, "=") || !first && !scriptName.MatchString(name) {
			return word
		}
		path := name
		if first {
			path, _ = exec.LookPath(name)
			first = false
		}
		absolute, err := filepath.Abs(path)
		if info, missing := os.Stat(absolute); err != nil || missing != nil || !info.Mode().IsRegular() {
			return word
		}
		if programs = append(programs, absolute); filepath.IsAbs(path) {
			return word
		}
		return "'" + strings.ReplaceAll(absolute, "'", `'\''`) + "'"
	})
	return script, programs
}
