package trace_test

import (
	"io"
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// Only a file's events are decoded ahead, so a stream says what they must be.
func TestAFileReadsAsAStreamDoes(t *testing.T) {
	records := sample()[:3]
	fn, test := records[1].(*trace.Func), records[2].(*trace.Test)
	for _, run := range []int{255, 256, 257, 256 + 2048, 9000} {
		for i := range run {
			local := trace.Local{Name: "v" + strconv.Itoa(i%300), Value: trace.Value{Repr: strconv.Itoa(len(records) * 7919), Type: "int"}}
			records = append(records, &trace.Event{Kind: trace.Line, Test: test, Func: fn, Thread: 1, Frame: 1 + i/7, Line: 3, Locals: []trace.Local{local}})
		}
		records = append(records, &trace.Phase{Name: "call"})
	}
	whole, path := encode(t, append(records, &trace.End{})), filepath.Join(t.TempDir(), "long.flux")
	for _, data := range [][]byte{whole, whole[:len(whole)-20]} {
		want, wantErr := decode(data)
		require.Greater(t, len(want), 3000)
		require.NoError(t, os.WriteFile(path, data, 0o644))
		reader, err := trace.Open(path)
		require.NoError(t, err)
		for i := range want {
			got, err := reader.Next()
			require.NoError(t, err)
			if event, ok := got.(*trace.Event); ok {
				require.Equal(t, want[i].(*trace.Event).Locals, event.Locals)
				require.Equal(t, want[i].(*trace.Event).Frame, event.Frame)
			} else {
				require.IsType(t, want[i], got)
			}
		}
		if _, err = reader.Next(); wantErr == nil {
			assert.ErrorIs(t, err, io.EOF)
		} else {
			assert.ErrorContains(t, err, wantErr.Error())
		}
		require.NoError(t, reader.Close())
	}

	reader, err := trace.Open(path)
	require.NoError(t, err)
	for range 4000 {
		_, err = reader.Next()
	}
	require.NoError(t, err)
	require.NoError(t, reader.Close())
	_, err = reader.Next()
	assert.ErrorIs(t, err, os.ErrClosed)
}
