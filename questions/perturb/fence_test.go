package perturb

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

// fenced is a stage whose copies are written by hand.
type fenced struct {
	*stage
	t       *testing.T
	project *collector.Project
}

func newFenced(t *testing.T, settings fenceSettings) *fenced {
	root := filepath.Join(pythontest.Repo(t, map[string]string{"precious": "kept", "repo/late.py": "import tempfile\nCACHE = tempfile.mkdtemp()\n", "repo/plugin.py": "import pytest\n@pytest.fixture\ndef lent(): return 3\n"}), "repo")
	project, err := collector.Open(t.Context(), collector.Config{Python: pythontest.Default(t), Repo: root})
	require.NoError(t, err)
	s, err := newStage(settings)
	require.NoError(t, err)
	t.Cleanup(func() { _ = project.Close(); s.remove() })
	f := &fenced{s, t, project}
	f.write("pytest.ini", "")
	s.files = []string{f.write("warm/test_warm.py", "def test_warm(): pass\n")}
	return f
}

func (f *fenced) write(name, text string) string {
	path := filepath.Join(f.dir, name)
	require.NoError(f.t, suite.WriteFile(path, func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}))
	return path
}

// run returns the error of each test of a copy, or "" if it passed.
func (f *fenced) run(name, text string) (errors []string, err error) {
	f.write("question/"+name+"/__init__.py", "")
	test := f.write("question/"+name+"/test_it.py", "import socket, subprocess, sys\n"+text)
	request := collector.Request{Tests: []string{test}, Fork: true, Collect: f.files, Late: true, MaxMemory: 1 << 30}
	result, err := f.project.Record(f.t.Context(), request, io.Discard)
	if err != nil {
		return nil, err
	}
	for _, outcome := range result.Outcomes {
		errors = append(errors, outcome.Error)
	}
	return errors, nil
}

func (f *fenced) passes(name, text string) {
	errors, err := f.run(name, text)
	require.NoError(f.t, err)
	assert.Equal(f.t, []string{""}, errors, name)
}

func TestFenceAllowsOnlyWhatTheOriginalDid(t *testing.T) {
	settings := forSearch
	settings.Seconds, settings.Slowdown = 0.5, 1
	f := newFenced(t, settings)
	const same = "def test_same(tmp_path):\n    (tmp_path / 'a').write_text('')\n    open('../elsewhere', 'w').close()\n    subprocess.run(['true'])\n" +
		"def test_repository():\n    open('old', 'w').close()\n"
	errors, err := f.run(unedited, same)
	require.NoError(t, err)
	require.Equal(t, []string{"", ""}, errors)

	errors, err = f.run("edited", same+`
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
def test_innocent():
    pass
`)
	require.NoError(t, err)
	want := []string{"^$", "^fenced: open .*old", "^fenced: open .*new", "^fenced: subprocess.Popen", "^fenced: socket.bind", "^MemoryError", "^overtime:", "^$"}
	require.Len(t, errors, len(want))
	for i := range want {
		assert.Regexp(t, want[i], errors[i])
	}

	_, err = f.run("importing", "try:\n    open('new', 'w')\nexcept BaseException:\n    pass\ndef test_it(): pass\n")
	assert.ErrorContains(t, err, "fenced: open")
	_, err = f.run("hanging", "while True: pass\n")
	assert.ErrorContains(t, err, "overtime")
	made, err := os.ReadDir(f.project.Root)
	require.NoError(t, err)
	assert.Len(t, made, 3, "its two modules, and what the original made")
}

func TestATryCannotChangeWhatTheOriginalPutsBack(t *testing.T) {
	f := newFenced(t, forSearch)
	const wipe = "def test_it():\n    open('../precious', 'a').close()\n    was = open('../precious').read()\n    open('../precious', 'w').close()\n"
	f.passes(unedited, wipe+"    with open('../precious', 'w') as file: file.write(was)\n")
	errors, err := f.run("edited", wipe)
	require.NoError(t, err)
	require.Len(t, errors, 1)
	assert.Regexp(t, "^fenced: open .*precious", errors[0])
	text, err := os.ReadFile(filepath.Join(f.project.Root, "../precious"))
	require.NoError(t, err)
	assert.Equal(t, "kept", string(text))
	did, err := f.conduct("question")
	require.NoError(t, err)
	assert.True(t, did.Acts)
	assert.False(t, did.Opens)
}

func TestWhatACopyOpensAsItIsImportedIsNoted(t *testing.T) {
	f := newFenced(t, forSearch)
	f.passes(unedited, "import tempfile\nLOG = open(tempfile.mkdtemp() + '/log', 'w')\ndef test_it(): pass\n")
	did, err := f.conduct("question")
	require.NoError(t, err)
	assert.True(t, did.Opens)
	assert.False(t, did.Acts)
}

func TestWhatTheOriginalImportsIsLoadedAheadOfTheTries(t *testing.T) {
	f := newFenced(t, forSearch)
	f.passes(unedited, "def test_it(): assert 'late' not in sys.modules; import late\n")
	f.passes("edited", "early = 'late' in sys.modules\ndef test_it(): assert 'late' in sys.modules and not early\n")
	did, err := f.conduct("question")
	require.NoError(t, err)
	assert.Contains(t, did.Imported, "late")
	assert.False(t, did.Acts)

	settings := forSearch
	settings.Ahead = did.Imported
	f = newFenced(t, settings)
	f.passes(unedited, "early = 'late' in sys.modules\ndef test_it(): assert early\n")
	f.passes("edited", "import late\ndef test_it(): open(late.CACHE + '/new', 'w').close()\n")
}

func TestACopysConftestWorksAsIfItHadBeenThereFromTheStart(t *testing.T) {
	f := newFenced(t, forSearch)
	f.write("question/"+unedited+"/conftest.py", `pytest_plugins = ["plugin"]
steps = []
def pytest_addoption(parser): parser.addoption("--size", default=7)
def pytest_configure(config): steps.append(config.getoption("--size"))
def pytest_sessionstart(): steps.append("start")
def pytest_collection_modifyitems(items): steps.append(len(items))
`)
	f.passes(unedited, "from .conftest import steps\ndef test_it(lent): assert (steps, lent) == ([7, 'start', 1], 3)\n")
}
