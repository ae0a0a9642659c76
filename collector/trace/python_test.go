package trace_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
)

func TestPythonReadsATraceByTheManual(t *testing.T) {
	pythons := pythontest.All(t)
	at := slices.IndexFunc(pythons, func(python string) bool {
		return exec.Command(python, "-c", "import sys; sys.version_info >= (3, 14) or __import__('backports.zstd')").Run() == nil
	})
	if at < 0 {
		t.Skip("no interpreter is 3.14 or has backports.zstd")
	}
	manual, err := os.ReadFile(filepath.Join(pythontest.Root(), "docs", "trace-format.md"))
	require.NoError(t, err)
	_, program, _ := strings.Cut(string(manual), "```python\n")
	program, _, _ = strings.Cut(program, "```")
	path := filepath.Join(t.TempDir(), "t.flux")
	require.NoError(t, os.WriteFile(path, encode(t, sample()), 0o600))

	output, err := exec.Command(pythons[at], "-X", "utf8", "-c", program, path).CombinedOutput()
	require.NoError(t, err, "%s", output)
	events := strings.Split(strings.TrimSpace(string(output)), "\n")
	require.Len(t, events, 8)
	assert.Equal(t, `{'event': 'yield', 'func': 'pkg.m.C.one', 'test': 'test_it.py::test_a[é]', 'frame': 1, 'line': 3, 'locals': {}, `+
		`'value': {'repr': '7', 'type': 'int'}, 'exception': None, 'readings': [], 'deleted': ['xs']}`, events[2])
	assert.Contains(t, events[0], `(1, 3, {'repr': 'no x', 'type': 'AttributeError'})`)
	assert.Contains(t, events[1], `'locals': {'xs': {'repr': '[]', 'type': 'list'}, 'it': {'repr': '<C object at 0x1>', 'type': 'C'}}`)
	assert.Contains(t, events[6], `'exception': ['ZeroDivisionError', {'repr': 'division by zero', 'type': 'str'}, {'repr': "Zero`)
	assert.Contains(t, events[7], `'func': 'pkg.m.é', 'test': None, 'frame': 300`)
}
