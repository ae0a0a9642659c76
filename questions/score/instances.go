package score

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxtrace/fluxtrace/questions"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

// instanceFiles finds the files of a name in dir and in the folders one and two below it, by SWE-Flux's layout.
func instanceFiles(dir, name string) (paths []string) {
	for _, pattern := range []string{name, "*/" + name, "*/*/" + name} {
		matches, _ := fs.Glob(os.DirFS(dir), pattern) // the pattern is well formed
		for _, match := range matches {
			if !slices.ContainsFunc(strings.Split(match, "/"), func(part string) bool {
				return part == "shared" || part == "qa_artifacts" || part == "excluded_instances"
			}) {
				path, _ := filepath.Abs(filepath.Join(dir, match))
				paths = append(paths, path)
			}
		}
		if len(paths) > 0 {
			break
		}
	}
	return paths
}

// instanceOf names the folders <repo>/<id> that a file lies in.
func instanceOf(path string) (repo, id string) {
	folder := filepath.Dir(path)
	return filepath.Base(filepath.Dir(folder)), filepath.Base(folder)
}

func readInstances(dir string, add func(int, questions.Record) error) error {
	if inside := filepath.Join(dir, "qa_instances"); exists(inside) {
		dir = inside
	}
	paths, uses := instanceFiles(dir, "oracle.json"), map[string]int{}
	for _, path := range paths {
		_, id := instanceOf(path)
		uses[id]++
	}
	for _, path := range paths {
		var oracle struct {
			Kind     string          `json:"question_kind"`
			Template json.RawMessage `json:"template_answer"`
			Answer   json.RawMessage `json:"oracle_answer"`
		}
		text, err := readText(path)
		if err == nil {
			err = json.Unmarshal([]byte(finite(text)), &oracle)
		}
		repo, id := instanceOf(path)
		if uses[id] > 1 {
			id = repo + "/" + id
		}
		if err == nil {
			err = add(0, questions.Record{ID: id, Repo: repo, Category: oracle.Kind, Template: oracle.Template, Answer: oracle.Answer})
		}
		if err != nil {
			return fmt.Errorf("%s is no SWE-Flux oracle: %w", path, err)
		}
	}
	return nil
}

// readInstanceAnswers reads a folder of [<repo>/]<id>/answer.json.
func (r *Run) readInstanceAnswers(dir string, records []questions.Record, rules Rules) error {
	ids, repos := map[string]bool{}, map[string]bool{}
	for _, record := range records {
		ids[record.ID], repos[record.Repo] = true, true
	}
	paths := instanceFiles(dir, "answer.json")
	if len(paths) == 0 {
		return fmt.Errorf("%s holds no answers: name a JSON Lines file, a folder that eval wrote, or one with <id>/answer.json", dir)
	}
	answered := map[string]bool{}
	for _, path := range paths {
		if repo, _ := instanceOf(path); repos[repo] {
			answered[repo] = true
		}
	}
	var answers []Answer
	for _, path := range paths {
		repo, id := instanceOf(path)
		if ids[repo+"/"+id] || len(answered) > 0 && !repos[repo] {
			id = repo + "/" + id
		}
		text, err := readText(path)
		answer := Answer{ID: id, Answer: json.RawMessage(text)}
		if _, malformed := decodeAsPython(text); err != nil {
			answer.flaw = err.Error()
		} else if malformed != nil && rules == SWEFlux {
			answer.flaw = "answer.json is not JSON: " + malformed.Error()
		} else if malformed != nil {
			answer.Answer = json.RawMessage(encode(text))
		}
		answers = append(answers, answer)
	}
	for _, record := range records {
		// SWE-Flux's totals leave out the repositories that a model was not run on.
		r.asked[record.ID] = r.asked[record.ID] || rules != SWEFlux || len(answered) == 0 || answered[record.Repo]
	}
	return r.add(dir, answers, records)
}

func readText(path string) (string, error) {
	data, err := suite.ReadText(path)
	return string(data), err
}
