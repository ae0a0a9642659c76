package collector

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector/python"
	"github.com/fluxtrace/fluxtrace/collector/source"
)

// Plugin is a pytest plugin that lies outside the environment.
type Plugin struct {
	Dir, Module string
}

// Pytest returns the command that runs tests as a traced run does, but without the agent. Caches go
// to scratch. The plugin is optional.
func (p *Project) Pytest(tests []string, scratch string, plugin Plugin) (*exec.Cmd, error) {
	args, err := p.locate(tests)
	if err != nil {
		return nil, err
	}
	return p.pytest(launch{Args: args, HashSeed: p.hashSeed("")}, scratch, plugin), nil
}

// pytest has every cache turned away from the repository.
func (p *Project) pytest(how launch, scratch string, plugin Plugin) *exec.Cmd {
	args := []string{"-m", "pytest", "-o", "cache_dir=" + filepath.Join(scratch, "cache"), "--no-header", "--color=no", "--tb=short"}
	env := slices.Concat(p.env, how.Env, []string{ // The last of a name wins.
		"PYTHONHASHSEED=" + how.HashSeed,
		"PYTHONPYCACHEPREFIX=" + p.Bytecode,
		"PYTEST_DEBUG_TEMPROOT=" + scratch,
		"HYPOTHESIS_STORAGE_DIRECTORY=" + filepath.Join(scratch, "hypothesis"),
		"COVERAGE_FILE=" + filepath.Join(scratch, "coverage"),
	})
	if path := plugin.Dir; path != "" {
		if given := lookup(env, "PYTHONPATH"); given != "" {
			path = given + string(os.PathListSeparator) + path
		}
		args, env = append(args, "-p", plugin.Module), append(env, "PYTHONPATH="+path)
	}
	cmd := exec.Command(p.Python.Path, slices.Concat(args, p.Config.PytestArgs, how.Args)...)
	cmd.Dir, cmd.Env, cmd.SysProcAttr = p.Root, env, processAttributes()
	return cmd
}

// command is pytest with the agent.
func (p *Project) command(ctx context.Context, how launch, scratch string) (*exec.Cmd, error) {
	agent, err := python.Agent(source.FingerprintModule)
	if err != nil {
		return nil, err
	}
	var pydevd string
	if !how.ListOnly {
		if pydevd, err = p.Python.Debugpy(ctx, p.Config.Debugpy); err != nil {
			return nil, err
		}
	}
	debugger := map[string]string{"PYDEVD_USE_FRAME_EVAL": "0", "PYDEVD_DISABLE_FILE_VALIDATION": "1"}
	if how.Step {
		debugger["PYDEVD_USE_SYS_MONITORING"] = "0"
	}
	settings, err := json.Marshal(map[string]any{"pydevd": pydevd, "step": how.Step, "postpone_gc": !p.tunesGC.Load(), "environment": debugger})
	if err != nil {
		return nil, err
	}
	cmd := p.pytest(how, scratch, Plugin{agent, python.AgentPlugin})
	cmd.Env = append(cmd.Env, "FLUXTRACE_AGENT="+string(settings))
	return cmd, nil
}

func lookup(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}
