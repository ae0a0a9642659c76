package eval

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/eval/workspace"
	"github.com/fluxtrace/fluxtrace/questions/score"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

// QuestionFile holds the question in an agent's working folder, and in SWE-Flux's answer-free copy.
const QuestionFile = "question.json"

// maxOutput is how much is kept of an agent's answer, and of the end of each of its streams.
const maxOutput = 4 << 20

// The shell's statuses for a program that it cannot start.
const statusCannotRun, statusNotFound = 126, 127

// errNoAgent is to an agent what ErrUnusable is to a model.
var errNoAgent = errors.New("the agent cannot start")

// Question is a record without its answer, under SWE-Flux's names.
type Question struct {
	Question string          `json:"question"`
	Kind     string          `json:"question_kind"`
	Template json.RawMessage `json:"template_answer"`
}

// QuestionOf leaves a record's answer out.
func QuestionOf(record questions.Record) Question {
	return Question{Question: record.Question, Kind: record.Category, Template: record.Template}
}

// ask runs the agent on one question, in a copy of its files that is then thrown away.
func (s *sandbox) ask(ctx context.Context, files *workspace.Workspace, record questions.Record, t *transcript) error {
	scratch, err := s.newScratch()
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	work, prompt := filepath.Join(scratch, workDir), files.AgentPrompt(s.Executes)
	posed := struct {
		ID string `json:"id"`
		Question
		Tests []string `json:"tests"`
	}{record.ID, QuestionOf(record), record.Tests}
	if err := errors.Join(
		files.CopyTo(work), os.RemoveAll(filepath.Join(work, workspace.AnswerFile)),
		suite.WriteJSON(filepath.Join(work, QuestionFile), posed),
	); err != nil {
		return err
	}

	limited, cancel := context.WithTimeout(ctx, s.Timeout)
	defer cancel()
	stdout, stderr := &collector.Tail{Limit: maxOutput}, &collector.Tail{Limit: maxOutput}
	agent := s.command(limited, scratch, record.Repo, s.script)
	agent.Stdin, agent.Stdout, agent.Stderr = strings.NewReader(prompt), stdout, stderr
	agent.SysProcAttr, agent.WaitDelay = &syscall.SysProcAttr{Setpgid: true}, time.Second
	if err := agent.Start(); err != nil {
		return err
	}
	ending := agent.Wait()
	_ = syscall.Kill(-agent.Process.Pid, syscall.SIGKILL) // whatever it left running
	t.Messages = []Message{{Role: User, Text: prompt}, {Role: Assistant, Text: stdout.String()}}
	t.Log = stderr.String()

	written, wrote := readAnswer(work)
	reply := cmp.Or(written, stdout.String())
	answer, malformed := score.Extract(record.Template, reply)
	switch status := agent.ProcessState.ExitCode(); {
	case ctx.Err() != nil:
		return ctx.Err()
	case limited.Err() != nil && !wrote:
		t.Log += fmt.Sprintf("\n[stopped after %s]", s.Timeout)
		answer = json.RawMessage("null")
	case status == statusCannotRun || status == statusNotFound:
		if !wrote {
			return requestError{fmt.Errorf("%w: %s; %s", errNoAgent, lastLine(stderr), s.startAdvice())}
		}
	case status != 0 && !wrote:
		return requestError{fmt.Errorf("the agent left no answer (%w): %s", ending, cmp.Or(lastLine(stderr), lastLine(stdout)))}
	}
	if answer == nil && malformed != nil {
		answer = asJSON(reply)
	}
	t.Answer.Answer, t.Done = answer, true
	return nil
}

func (s *sandbox) startAdvice() string {
	if s.Unconfined {
		return "check --agent"
	}
	return "check --agent, or show it more files with --agent-mount"
}

// readAnswer follows no link out of the folder: we can read what the agent cannot.
func readAnswer(dir string) (text string, found bool) {
	path := filepath.Join(dir, workspace.AnswerFile)
	if folder, err := os.Lstat(dir); err != nil || !folder.IsDir() {
		return "", false
	}
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", false
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(suite.Decoded(file), maxOutput))
	return string(data), err == nil && len(data) > 0
}

func lastLine(t *collector.Tail) string {
	text := strings.TrimSpace(t.String())
	return fmt.Sprintf("%.300s", text[strings.LastIndexByte(text, '\n')+1:])
}
