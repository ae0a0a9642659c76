package trace_test

import (
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector/trace"
)

func startFile(t *testing.T, path string) *trace.File {
	file, err := trace.CreateFile(path)
	require.NoError(t, err)
	t.Cleanup(file.Discard)
	_, err = io.WriteString(file, "new")
	require.NoError(t, err)
	return file
}

func contentOf(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func TestEarlierFileSurvivesUntilCommit(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("t.flux", []byte("old"), 0o600))
	startFile(t, "t.flux").Discard()
	file := startFile(t, "t.flux")
	assert.Equal(t, "old", contentOf(t, "t.flux"))

	require.NoError(t, file.Commit())
	file.Discard()
	assert.Equal(t, "new", contentOf(t, "t.flux"))
	entries, err := os.ReadDir(".")
	require.NoError(t, err)
	require.Len(t, entries, 1)
	info, err := entries[0].Info()
	require.NoError(t, err)
	assert.EqualValues(t, 0o600, info.Mode().Perm(), "a private file stays private")
}

func TestLinkIsWrittenThrough(t *testing.T) {
	folder := t.TempDir()
	require.NoError(t, os.Symlink("real.flux", filepath.Join(folder, "link.flux")))
	require.NoError(t, startFile(t, filepath.Join(folder, "link.flux")).Commit())
	assert.Equal(t, "new", contentOf(t, filepath.Join(folder, "real.flux")))
}

func TestPipeIsNotReplaced(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	require.NoError(t, syscall.Mkfifo(path, 0o600))
	pipe, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	require.NoError(t, err)
	require.NoError(t, startFile(t, path).Commit())
	data, err := io.ReadAll(pipe)
	require.NoError(t, err)
	assert.Equal(t, "new", string(data))
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, os.ModeNamedPipe, info.Mode().Type())
}

func TestCreateFileSaysWhatToDo(t *testing.T) {
	t.Chdir(t.TempDir())
	_, err := trace.CreateFile("out/t.flux")
	require.EqualError(t, err, "cannot write out/t.flux: no such file or directory; create the folder out first")
	_, err = trace.CreateFile(".")
	require.EqualError(t, err, "cannot write .: is a directory; name a file")
}

func TestFullDisk(t *testing.T) {
	if _, err := os.Stat("/dev/full"); err != nil {
		t.Skip("this system has no /dev/full")
	}
	file, err := trace.CreateFile("/dev/full")
	require.NoError(t, err)
	defer file.Discard()
	_, err = trace.NewWriter(file, trace.Header{})
	require.ErrorContains(t, err, "cannot write /dev/full: no space left on device; the disk is full")
}
