package perturb

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
	"github.com/fluxtrace/fluxtrace/questions/suite"
	"github.com/fluxtrace/fluxtrace/questions/vet"
)

func TestFenceAllowsOnlyWhatTheOriginalDid(t *testing.T) {
	s, err := newStage(1 << 30)
	require.NoError(t, err)
	defer s.remove()
	require.NoError(t, suite.WriteJSON(filepath.Join(s.dir, "settings.json"),
		map[string]any{"original": unedited, "memory": 1 << 30, "seconds": 0.3, "slowdown": 1}))
	const same = "def test_same(tmp_path):\n    (tmp_path / 'a').write_text('')\n    open('../elsewhere', 'w').close()\n    subprocess.run(['true'])\n" +
		"def test_repository():\n    open('old', 'w').close()\n"
	for name, text := range map[string]string{unedited: same, "edited": same + `
def test_file():
    open('new', 'w')
def test_process():
    subprocess.run(['true', 'more'])
def test_socket():
    socket.socket(socket.AF_UNIX).bind('own.sock')
def test_memory():
    bytearray(2 << 30)
def test_time():
    while True: pass
`} {
		require.NoError(t, suite.WriteFile(filepath.Join(s.dir, name, "test_"+name+".py"), func(w io.Writer) error {
			_, err := io.WriteString(w, "import socket, subprocess\n"+text)
			return err
		}))
	}
	cmd := exec.Command(pythontest.Default(t), "-m", "pytest", "-p", "no:cacheprovider", filepath.Join(s.dir, unedited), filepath.Join(s.dir, "edited"))
	cmd.Dir, cmd.Env = t.TempDir(), append(os.Environ(), "PYTEST_DEBUG_TEMPROOT="+t.TempDir())
	output, _ := cmd.CombinedOutput()
	for _, want := range []string{"6 failed, 3 passed", "MemoryError", "fenced: open", "fenced: subprocess.Popen", "fenced: socket.bind", "overtime:"} {
		assert.Contains(t, string(output), want)
	}
	made, err := filepath.Glob(filepath.Join(cmd.Dir, "*"))
	require.NoError(t, err)
	assert.Equal(t, []string{filepath.Join(cmd.Dir, "old")}, made)
}

func TestOnlyImportsThatDidNoWorkAreLoadedAhead(t *testing.T) {
	project, err := collector.Open(t.Context(), collector.Config{Python: pythontest.Default(t), Repo: pythontest.Repo(t, map[string]string{
		"pkg/__init__.py": "",
		"pkg/core.py":     "def g(): pass\ndef f():\n    from .known import X\n    import json\n    import pkg.fresh\n    if not X:\n        import os\n",
		"pkg/known.py":    "from .core import g\ng()\nX = 1\n",
		"pkg/fresh.py":    "from .core import g\ng()\n",
		"test_it.py":      "import pkg.known\ndef test_it(): pkg.core.f()\n",
	})})
	require.NoError(t, err)
	defer project.Close()
	seen, err := vet.New(project).Observe(t.Context(), []string{"test_it.py::test_it"})
	require.NoError(t, err)
	assert.Equal(t, []preload{{".known", "pkg"}, {Name: "json"}}, idleImports(seen.Run))
}
