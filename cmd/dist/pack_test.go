package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
)

func TestPythonVersion(t *testing.T) {
	for version, want := range map[string]string{"1.2.3": "1.2.3", "0.1.0-dev": "0.1.0.dev0", "1.2.3-rc.2": "1.2.3rc2", "1.2": "", "1.2.3 -X a=b": ""} {
		got, err := pythonVersion(version)
		assert.Equal(t, want, got)
		assert.Equal(t, want == "", err != nil, version)
	}
}

// A script stands in for the binary, as building the real one takes minutes.
func TestPipAndTarInstallAProgramThatRuns(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "mes outils é")
	require.NoError(t, os.Mkdir(dir, 0o755))
	r := release{version: "1.2.3-rc1", platform: runtime.GOOS + "/" + runtime.GOARCH, binary: []byte("#!/bin/sh\necho it runs\n")}
	write := func(name string, data []byte, err error) string {
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o644))
		return name
	}
	run := func(program string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir = dir
		printed, err := cmd.CombinedOutput()
		require.NoError(t, err, "%s", printed)
		return string(printed)
	}

	run("tar", "-xzf", write(r.archive()), "--strip-components=1")
	assert.Equal(t, "it runs\n", run("./fluxtrace"))

	run(pythontest.Default(t), "-m", "venv", "env")
	assert.Contains(t, run("env/bin/python", "-m", "pip", "install", "--no-index", write(r.wheel())), "fluxtrace-1.2.3rc1")
	assert.Equal(t, "it runs\n", run("env/bin/fluxtrace"))
	run("env/bin/python", "-m", "pip", "uninstall", "--yes", "fluxtrace")
	assert.NoFileExists(t, filepath.Join(dir, "env", "bin", "fluxtrace"))
}
