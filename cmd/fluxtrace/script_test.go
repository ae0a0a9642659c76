package main

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector/python"
	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"fluxtrace": main})
}

// TestScripts runs the archives in testdata/script. They have $PYTHON, an interpreter with pytest;
// $FIXTURES, the folder of sample projects; and `status N PROGRAM ARG...`, an exec that must exit
// with status N. UPDATE_SCRIPTS=1 rewrites the files that a failing cmp expects.
func TestScripts(t *testing.T) {
	interpreter, err := python.Find(t.Context(), "", pythontest.Default(t))
	require.NoError(t, err)
	// Scripts do not get the settings that an installer needs, so they share a warm cache.
	_, err = interpreter.Debugpy(t.Context(), "")
	require.NoError(t, err)
	cache, err := python.CacheDir()
	require.NoError(t, err)

	testscript.Run(t, testscript.Params{
		Dir:                 filepath.Join("testdata", "script"),
		RequireExplicitExec: true,
		RequireUniqueNames:  true,
		UpdateScripts:       os.Getenv("UPDATE_SCRIPTS") != "",
		Cmds:                map[string]func(*testscript.TestScript, bool, []string){"status": expectStatus},
		Setup: func(env *testscript.Env) error {
			env.Setenv("PYTHON", interpreter.Path)
			env.Setenv("FIXTURES", filepath.Join(pythontest.Root(), "fixtures"))
			env.Setenv("FLUXTRACE_CACHE", cache)
			return nil
		},
	})
}

func expectStatus(ts *testscript.TestScript, negated bool, args []string) {
	if negated || len(args) < 2 {
		ts.Fatalf("usage: status N PROGRAM ARG...")
	}
	status, err := 0, ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		status, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(status) != args[0] {
		ts.Fatalf("exit status %d, want %s", status, args[0])
	}
}
