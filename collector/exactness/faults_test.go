package exactness

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/collector/python/pythontest"
)

// faulty is the repository of faults.txtar.
type faulty struct {
	*collector.Project
	pids string
}

func openFaulty(t *testing.T, config collector.Config) faulty {
	t.Helper()
	pids := filepath.Join(t.TempDir(), "pids")
	config.Repo, config.Python, config.Env = unpack(t, "faults"), pythontest.Default(t), append(config.Env, "PIDS="+pids)
	return faulty{open(t, config), pids}
}

// started returns the test's process and its child, once the test has begun.
func (f faulty) started() []string {
	text, _ := os.ReadFile(f.pids)
	return strings.Fields(string(text))
}

// record runs one test, and checks that it ends by itself and leaves no process.
func (f faulty) record(ctx context.Context, t *testing.T, test string, request collector.Request, w io.Writer) (*collector.Result, error) {
	t.Helper()
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	request.Tests, request.Scope = []string{"test_faults.py::" + test}, everythingUnder("app.py")
	result, err := f.Record(ctx, request, w)
	require.NotErrorIs(t, ctx.Err(), context.DeadlineExceeded)
	require.Len(t, f.started(), 2, "the test did not start: %v", err)
	for _, pid := range f.started() {
		assert.Eventually(t, func() bool {
			state, err := exec.CommandContext(t.Context(), "ps", "-o", "stat=", "-p", pid).Output()
			return errors.As(err, new(*exec.ExitError)) || bytes.HasPrefix(state, []byte("Z"))
		}, 10*time.Second, 10*time.Millisecond, "process %s still runs", pid)
	}
	return result, err
}

// assertCutShort checks that a trace keeps the events before a fault, and names the fault.
func assertCutShort(t *testing.T, flux []byte, cause, detail string) {
	t.Helper()
	runs, end := readRuns(t, flux)
	assert.False(t, end.Complete)
	assert.Len(t, callsOf(runs[0], "mark"), 1)
	assert.Equal(t, "error", runs[0].Outcome)
	require.Equal(t, []string{cause}, causes(runs[0]))
	assert.Contains(t, runs[0].gaps[0].Detail, detail)
}

func TestFaults(t *testing.T) {
	t.Parallel()
	for _, fault := range []struct {
		test          string
		request       collector.Request
		cause, detail string
	}{
		{"test_segfault", collector.Request{}, "crashed", "segmentation fault"},
		{"test_segfault", collector.Request{Mode: collector.Step}, "crashed", "segmentation fault"},
		{"test_segfault", collector.Request{Fork: true}, "crashed", "segmentation fault"},
		{"test_exit", collector.Request{}, "crashed", "exit status 0"},
		{"test_exit", collector.Request{Fork: true}, "crashed", "exit status 0"},
		{"test_killed", collector.Request{}, "crashed", "killed"},
		{"test_connection_closed", collector.Request{}, "crashed", "ended abruptly"},
		{"test_pytest_exit", collector.Request{}, "stopped", "pytest.exit"},
		{"test_spin", collector.Request{MaxEvents: 1000}, "too-many-events", "--max-events"},
	} {
		t.Run(fmt.Sprint(fault.test, " ", fault.request.Mode, " fork=", fault.request.Fork), func(t *testing.T) {
			var flux bytes.Buffer
			_, err := openFaulty(t, collector.Config{}).record(t.Context(), t, fault.test, fault.request, &flux)
			require.NoError(t, err)
			assertCutShort(t, flux.Bytes(), fault.cause, fault.detail)
		})
	}
}

func TestTimeout(t *testing.T) {
	t.Parallel()
	// The limit covers collection too, which a busy machine slows.
	for test, mode := range map[string]collector.Mode{"test_deaf_sleep": collector.Flow, "test_spin": collector.Step} {
		t.Run(test, func(t *testing.T) {
			t.Parallel()
			var flux bytes.Buffer
			_, err := openFaulty(t, collector.Config{}).record(t.Context(), t, test, collector.Request{Mode: mode, Timeout: 5 * time.Second}, &flux)
			require.NoError(t, err)
			assertCutShort(t, flux.Bytes(), "timeout", "--timeout")
		})
	}
}

func TestInterruption(t *testing.T) {
	t.Parallel()
	eachMode(t, func(t *testing.T, mode collector.Mode) {
		f := openFaulty(t, collector.Config{})
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		go func() {
			for ctx.Err() == nil && len(f.started()) < 2 {
				time.Sleep(10 * time.Millisecond)
			}
			interrupt()
		}()
		var flux bytes.Buffer
		_, err := f.record(ctx, t, "test_spin", collector.Request{Mode: mode}, &flux)
		require.ErrorIs(t, err, context.Canceled)
		assertCutShort(t, flux.Bytes(), "interrupted", "interrupted")
	})
}

// smallDisk is full after a number of bytes.
type smallDisk struct{ free int }

func (d *smallDisk) Write(data []byte) (int, error) {
	if d.free -= len(data); d.free < 0 {
		return 0, syscall.ENOSPC
	}
	return len(data), nil
}

func TestAFullDiskEndsAnEndlessTest(t *testing.T) {
	t.Parallel()
	_, err := openFaulty(t, collector.Config{}).record(t.Context(), t, "test_spin", collector.Request{}, &smallDisk{10_000})
	assert.ErrorIs(t, err, syscall.ENOSPC)
}

func TestStdinAndFloodsOfOutput(t *testing.T) {
	t.Parallel()
	megabytes := "MEGABYTES=20"
	if isLong() {
		megabytes = "MEGABYTES=2000"
	}
	for _, noTTY := range []bool{false, true} {
		for _, test := range []string{"test_stdin", "test_flood"} {
			t.Run(fmt.Sprint(test, " pipes=", noTTY), func(t *testing.T) {
				f := openFaulty(t, collector.Config{NoTTY: noTTY, PytestArgs: []string{"-s"}, Env: []string{megabytes}})
				result, err := f.record(t.Context(), t, test, collector.Request{}, io.Discard)
				require.NoError(t, err)
				assert.Empty(t, result.Gaps)
				assert.Equal(t, "passed", result.Outcomes[0].Result, result.Outcomes[0].Error)
				assert.Less(t, len(result.Output), 2<<20)
			})
		}
	}
}
