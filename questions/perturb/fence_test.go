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

func TestWhatTheOriginalImportsIsLoadedAheadOfTheTries(t *testing.T) {
	project, err := collector.Open(t.Context(), collector.Config{Python: pythontest.Default(t), Repo: pythontest.Repo(t, map[string]string{"late.py": ""})})
	require.NoError(t, err)
	defer project.Close()
	s, err := newStage(4 << 30)
	require.NoError(t, err)
	defer s.remove()
	for name, body := range map[string]string{unedited: "assert 'late' not in sys.modules; import late", "edited": "assert 'late' in sys.modules"} {
		s.files = append(s.files, filepath.Join(s.dir, name, "test_"+name+".py"))
		require.NoError(t, suite.WriteFile(s.files[len(s.files)-1], func(w io.Writer) error {
			_, err := io.WriteString(w, "import sys\ndef test_it(): "+body+"\n")
			return err
		}))
	}
	for _, name := range []string{unedited, "edited"} {
		request := collector.Request{Tests: s.ids(name, []string{"test_" + name + ".py::test_it"}), Fork: true, Collect: s.files}
		result, err := project.Record(t.Context(), request, io.Discard)
		require.NoError(t, err)
		assert.Len(t, result.Outcomes, 1)
		assert.Empty(t, result.Failures(), name)
	}
}
