package source

import (
	"bufio"
	"bytes"
	"context"
	_ "embed"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"time"
)

// FingerprintModule is the text of the Python module whose fingerprint(code) gives Func.Fingerprint.
//
//go:embed fingerprint.py
var FingerprintModule string

//go:embed dump.py
var dumpScript string

// SyntaxError is source that the interpreter does not compile.
type SyntaxError struct {
	Line    int // 0 if the interpreter names none
	Message string
}

func (e *SyntaxError) Error() string {
	if e.Line < 1 {
		return "syntax error: " + e.Message
	}
	return fmt.Sprintf("syntax error on line %d: %s", e.Line, e.Message)
}

// dump is one answer of dump.py.
type dump struct {
	Text  string
	Nodes []row
	Codes map[int]dumpedCode // by the index of the function's node
	Error string
	Line  int
}

type dumpedCode struct {
	Fingerprint  uint32
	Resumable    bool
	Free         []string
	Instructions []row
}

// dumper keeps one process that runs dump.py. It starts with the first request, and again after a failure.
type dumper struct {
	python string

	mu     sync.Mutex
	cmd    *exec.Cmd
	in     io.Writer
	out    *bufio.Reader
	stderr bytes.Buffer
}

func (d *dumper) start() error {
	cmd := exec.Command(d.python, "-I", "-S", "-B", "-X", "int_max_str_digits=0", "-c", FingerprintModule+dumpScript)
	d.stderr.Reset()
	cmd.Stderr, cmd.WaitDelay = &d.stderr, time.Second
	in, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	d.cmd, d.in, d.out = cmd, in, bufio.NewReaderSize(out, 1<<16)
	return nil
}

// stop ends the process, which holds nothing worth keeping. The caller holds mu.
func (d *dumper) stop() {
	if d.cmd != nil {
		_ = d.cmd.Process.Kill()
		_ = d.cmd.Wait()
		d.cmd = nil
	}
}

func (d *dumper) exchange(ctx context.Context, mode string, data []byte) ([]byte, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if d.cmd == nil {
		if err := d.start(); err != nil {
			return nil, fmt.Errorf("start %s: %w", d.python, err)
		}
	}
	process := d.cmd.Process
	release := context.AfterFunc(ctx, func() { _ = process.Kill() })
	_, writeErr := fmt.Fprintln(d.in, mode, base64.StdEncoding.EncodeToString(data))
	reply, readErr := d.out.ReadBytes('\n')
	if !release() {
		d.stop()
		return nil, ctx.Err()
	}
	if errors.Join(writeErr, readErr) != nil {
		d.stop()
		said := strings.TrimSpace(d.stderr.String())
		return nil, fmt.Errorf("%s ended while it parsed source (it must be Python 3.10 or later): %s",
			d.python, said[strings.LastIndexByte(said, '\n')+1:])
	}
	return reply, nil
}

// ask returns the dump of data and its tree. Mode is "module" for a file's bytes, or a mode of ast.parse.
func (d *dumper) ask(ctx context.Context, mode string, data []byte) (*dump, []*Node, error) {
	reply, err := d.exchange(ctx, mode, data)
	if err != nil {
		return nil, nil, err
	}
	var answer dump
	if err := json.Unmarshal(reply, &answer); err != nil {
		return nil, nil, fmt.Errorf("read the syntax tree from %s: %w", d.python, err)
	}
	if answer.Error != "" {
		return nil, nil, &SyntaxError{Line: answer.Line, Message: answer.Error}
	}
	nodes, err := buildTree(answer.Nodes)
	return &answer, nodes, err
}
