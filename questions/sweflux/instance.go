package sweflux

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/fluxtrace/fluxtrace/collector"
	"github.com/fluxtrace/fluxtrace/questions/suite"
)

// maxFile bounds eval.sh, oracle.json and a parser's answer.
const maxFile = 64 << 20

// instance is a published folder.
type instance struct {
	*script
	files  string // its files/ folder
	oracle any    // oracle.json
}

// FindInstances returns the instance folders that paths name. A path may also be a folder of
// instances, or a generator's run with its instances/ folder.
func FindInstances(paths []string) ([]string, error) {
	var folders []string
	for _, given := range paths {
		if _, err := os.Stat(given); err != nil {
			return nil, fmt.Errorf("no instance at %s: give a folder that holds eval.sh, oracle.json and files/", given)
		}
		if name := filepath.Base(given); name == "eval.sh" || name == "oracle.json" {
			given = filepath.Dir(given)
		}
		found := []string{filepath.Clean(given)}
		for _, pattern := range []string{"instances/*/eval.sh", "*/eval.sh", "eval.sh"} {
			if scripts, _ := fs.Glob(os.DirFS(given), pattern); len(scripts) > 0 {
				found = nil
				for _, script := range scripts {
					found = append(found, filepath.Join(given, path.Dir(script)))
				}
			}
		}
		folders = append(folders, found...)
	}
	return folders, nil
}

func loadInstance(folder string) (*instance, error) {
	text, err := readText(filepath.Join(folder, "eval.sh"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("it has no eval.sh: give a folder of qa_instances, not of qa_instances_eval")
	}
	if err != nil {
		return nil, err
	}
	inst := &instance{files: filepath.Join(folder, "files")}
	if inst.script, err = readScript(string(text)); err != nil {
		return nil, err
	}
	if inst.oracle, err = readJSON(filepath.Join(folder, "oracle.json")); err != nil {
		return nil, err
	}
	if inst.files, err = filepath.EvalSymlinks(inst.files); err != nil {
		return nil, errors.New("it has no files/ folder, which holds the test and the parser")
	}
	if inst.parser == nil {
		return inst, inst.findParser()
	}
	return inst, nil
}

// findParser gives an instance whose script does not call its parser the usual call.
func (inst *instance) findParser() error {
	var found []string
	err := fs.WalkDir(os.DirFS(inst.files), ".", func(name string, _ fs.DirEntry, err error) error {
		if base := path.Base(name); base == "parser.py" || strings.HasPrefix(base, "parse_") && strings.HasSuffix(base, "_oracle.py") {
			found = append(found, name)
		}
		return err
	})
	if err != nil || len(found) != 1 {
		return cmp.Or(err, errors.New("eval.sh calls no parser with --out, and files/ has no single parser.py or parse_*_oracle.py"))
	}
	inst.parser = []string{found[0], "--trace-log", inst.logOf(inst.runs[0]), "--out", testbed + "/logs/oracle.json"}
	return nil
}

// logOf returns the file to which a run's log is appended.
func (inst *instance) logOf(run pytestRun) string {
	return cmp.Or(run.env["TRACE_OUT"], flagValue(inst.parser, "--trace-log"), testbed+"/logs/trace.log")
}

// needed returns the files that the script names to pytest and to Python.
func (inst *instance) needed() []string {
	names := []string{inst.parser[0]}
	for _, run := range inst.runs {
		for _, test := range run.tests {
			names = append(names, collector.FileOf(test))
		}
	}
	return names
}

// readText reads a file without its byte order mark.
func readText(name string) ([]byte, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(suite.Decoded(file), maxFile+1))
	if len(data) > maxFile {
		return nil, fmt.Errorf("%s is over the limit of %d MiB", filepath.Base(name), maxFile>>20)
	}
	return data, err
}
