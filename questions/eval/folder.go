package eval

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/fluxtrace/fluxtrace/questions/score"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

// Command names a run's job, in its folder and for merging.
const Command = "eval"

const transcriptsDir = "transcripts"

// transcript is all that happened to one sample of one question. The other files of a run follow from these.
type transcript struct {
	score.Answer
	Done        bool      `json:"done"` // it is not asked again
	Server      string    `json:"server,omitempty"`
	ToolsClosed bool      `json:"tools_closed,omitempty"`
	Repaired    int       `json:"repairs,omitempty"`
	Messages    []Message `json:"messages"`
	Log         string    `json:"log,omitempty"` // an agent's standard error, and how it ended
}

var unsafeInName = regexp.MustCompile(`[^\w-]+`)

// FileName is a name for a question's file or folder: its id, if any file system can take that.
func FileName(id string) string {
	if name := unsafeInName.ReplaceAllString(id, "_"); name != id || len(id) > 150 {
		return fmt.Sprintf("%.150s-%s", name, suite.Digest(id))
	}
	return id
}

// folder is a run's folder, claimed for writing.
type folder struct {
	*suite.Output
	secrets redactor
	mu      sync.Mutex // held to add to the answers
}

// openFolder takes the job of a protocol as a function, so as to clear away an earlier run that got nothing:
// a mistyped model's name should not block the folder.
func openFolder(dir string, protocol Protocol, job func(Protocol) suite.Job, secrets redactor) (*folder, error) {
	if answersLackTranscripts(dir) {
		return nil, fmt.Errorf("%s holds answers but no %s, from which a run goes on: put them back, or choose another folder", dir, transcriptsDir)
	}
	if account, err := ReadAccount(dir); err == nil && account.Answered == 0 && account.Requests == 0 {
		if out, err := suite.Reopen(dir, job(account.protocol)); err == nil {
			for _, name := range []string{transcriptsDir, score.AnswersFile, score.SettingsFile} {
				err = errors.Join(err, os.RemoveAll(filepath.Join(dir, name)))
			}
			if err := errors.Join(err, out.Discard()); err != nil {
				return nil, err
			}
		}
	}
	out, err := suite.Reopen(dir, job(protocol))
	return &folder{Output: out, secrets: secrets}, err
}

// answersLackTranscripts guards answers that were kept on their own, which writeAnswers would erase.
func answersLackTranscripts(dir string) bool {
	info, err := os.Stat(filepath.Join(dir, score.AnswersFile))
	return err == nil && info.Size() > 0 && len(transcriptNames(dir)) == 0
}

// redactor replaces secrets, as they are and as JSON writes them.
type redactor = *strings.Replacer

// placeholder matches what is too short or too plain to be a key, and could be part of an answer.
var placeholder = regexp.MustCompile(`^(.{0,7}|[a-z]{0,15}|\d*)$`)

func newRedactor(secrets []string) redactor {
	var pairs []string
	for _, secret := range secrets {
		if quoted := strconv.Quote(secret); !placeholder.MatchString(secret) {
			pairs = append(pairs, secret, "[secret]", quoted[1:len(quoted)-1], "[secret]")
		}
	}
	return strings.NewReplacer(pairs...)
}

func (f *folder) save(t *transcript) error {
	name := fmt.Sprintf("%s.%d.json", FileName(t.ID), t.Sample)
	return suite.WriteFile(filepath.Join(f.Dir, transcriptsDir, name), func(w io.Writer) error {
		return f.encode(w, t, "  ")
	})
}

// encode leaves out secrets, which a server's error or an agent's output may repeat.
func (f *folder) encode(w io.Writer, value any, indent string) error {
	var text strings.Builder
	if err := suite.Encode(&text, value, indent); err != nil {
		return err
	}
	_, err := io.WriteString(w, f.secrets.Replace(text.String()))
	return err
}

// conclude saves a transcript that has an outcome, and adds its line to the answers at once, so that a
// run can be scored while it goes on.
func (f *folder) conclude(t *transcript) error {
	if err := f.save(t); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	file, err := os.OpenFile(filepath.Join(f.Dir, score.AnswersFile), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	return errors.Join(f.encode(file, t.Answer, ""), file.Close())
}

// writeAnswers writes the answers anew from the transcripts, in order, and shows each of those to visit.
func (f *folder) writeAnswers(visit func(*transcript)) error {
	var answers []score.Answer
	err := readTranscripts(f.Dir, func(t *transcript) {
		if visit(t); t.Done || t.Failed != "" {
			answers = append(answers, t.Answer)
		}
	})
	if err != nil {
		return err
	}
	slices.SortFunc(answers, func(a, b score.Answer) int { return cmp.Or(cmp.Compare(a.ID, b.ID), a.Sample-b.Sample) })
	return suite.WriteLines(filepath.Join(f.Dir, score.AnswersFile), answers)
}

func transcriptNames(dir string) []string {
	names, _ := fs.Glob(os.DirFS(dir), transcriptsDir+"/*.json") // the pattern is well formed
	return names
}

func readTranscripts(dir string, visit func(*transcript)) error {
	for _, name := range transcriptNames(dir) {
		t := new(transcript)
		if err := suite.ReadJSON(filepath.Join(dir, name), t); err != nil {
			return fmt.Errorf("%w; remove it to ask that question again", err)
		}
		visit(t)
	}
	return nil
}
