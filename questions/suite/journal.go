package suite

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"

	"github.com/fluxtrace/fluxtrace/collector"
)

const journalFile = collector.OutputMarker

// Journal keeps the finished steps of a job, so that it can go on after a crash. It is safe for concurrent use.
type Journal struct {
	mu    sync.Mutex
	file  *os.File
	steps map[string]json.RawMessage
}

type step struct {
	Key   string          `json:"key"`
	Value json.RawMessage `json:"value"`
}

// openJournal locks a journal and reads it, up to a last line that a crash may have torn.
func openJournal(path string) (*Journal, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return nil, err
	}
	// Other errors come from cluster file systems without locks, which must still work.
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, errors.Join(errors.New("another fluxtrace is writing there: wait for it, or choose another folder"), file.Close())
	}
	j := &Journal{file: file, steps: map[string]json.RawMessage{}}
	for reader, good := bufio.NewReader(file), 0; ; {
		line, err := reader.ReadBytes('\n')
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, errors.Join(err, file.Close())
		}
		var s step
		if err != nil || json.Unmarshal(line, &s) != nil {
			return j, file.Truncate(int64(good))
		}
		j.steps[s.Key] = s.Value
		good += len(line)
	}
}

// Get reads the result of a step, and reports whether the step was done.
func (j *Journal) Get(key string, into any) bool {
	j.mu.Lock()
	value, ok := j.steps[key]
	j.mu.Unlock()
	return ok && json.Unmarshal(value, into) == nil
}

// Put keeps the result of a step.
func (j *Journal) Put(key string, result any) error {
	value, err := Marshal(result)
	if err != nil {
		return err
	}
	j.mu.Lock()
	defer j.mu.Unlock()
	if err := Encode(j.file, step{key, value}, ""); err != nil {
		return fmt.Errorf("keep progress: %w", err)
	}
	j.steps[key] = value
	return nil
}

// Remember returns the kept result of a step, or else does the step and keeps its result.
func Remember[T any](j *Journal, key string, do func() (T, error)) (T, error) {
	var result T
	if j.Get(key, &result) {
		return result, nil
	}
	result, err := do()
	if err != nil {
		return result, err
	}
	return result, j.Put(key, result)
}
