package sweflux

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

const (
	// testbed is the repository's root as an instance knows it.
	testbed = "/testbed"
	// ownFolder is where eval.sh finds itself, if it looks.
	ownFolder = testbed + "/qa_instance"
	// unknown stands for a value that only running something could give.
	unknown = "\x01"

	maxRuns  = 100     // of pytest, by one script
	maxSteps = 10_000  // commands read, each pass of a loop counted
	maxWord  = 1 << 16 // bytes of a variable's value
)

// script is what an eval.sh would do.
type script struct {
	runs   []pytestRun
	parser []string          // its file, then its arguments; nil if none was found
	values map[string]string // the variables at the end
}

// pytestRun is one start of pytest.
type pytestRun struct {
	tests, args []string
	env         map[string]string
}

// scriptReader follows a script's assignments and for loops, and notes its calls of pytest and of
// the parser. It runs no command and touches no file. Branches are passed over: in published
// scripts they only stop when a file is missing.
type scriptReader struct {
	script
	exported map[string]bool
	config   *expand.Config
	steps    int
	err      error
}

func readScript(text string) (*script, error) {
	file, err := syntax.NewParser().Parse(strings.NewReader(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)), "eval.sh")
	if err != nil {
		return nil, err
	}
	r := &scriptReader{exported: map[string]bool{}}
	r.values = map[string]string{"0": ownFolder + "/eval.sh", "BASH_SOURCE": ownFolder + "/eval.sh", "1": testbed, "PWD": testbed}
	r.config = &expand.Config{
		Env:       expand.FuncEnviron(func(name string) string { return r.values[name] }),
		CmdSubst:  r.substitute,
		ProcSubst: func(*syntax.ProcSubst) (string, error) { return unknown, nil },
	}
	r.statements(file.Stmts)
	if len(r.runs) == 0 && r.values["TEST_ID"] != "" {
		r.noteRun(strings.Fields(r.values["TEST_ID"]), nil)
	}
	if len(r.runs) == 0 {
		r.fail(errors.New("it neither runs pytest nor sets TEST_ID"))
	}
	if r.err != nil {
		return nil, fmt.Errorf("eval.sh: %w", r.err)
	}
	return &r.script, nil
}

func (r *scriptReader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *scriptReader) statements(statements []*syntax.Stmt) {
	for _, statement := range statements {
		if r.steps++; r.steps > maxSteps {
			r.fail(fmt.Errorf("it has over %d commands, its loops unrolled", maxSteps))
		}
		if r.err != nil {
			return
		}
		switch command := statement.Cmd.(type) {
		case *syntax.CallExpr:
			r.call(command)
		case *syntax.DeclClause:
			r.declare(command)
		case *syntax.BinaryCmd:
			if r.statements([]*syntax.Stmt{command.X}); command.Op != syntax.OrStmt {
				r.statements([]*syntax.Stmt{command.Y})
			}
		case *syntax.Block:
			r.statements(command.Stmts)
		case *syntax.Subshell:
			r.statements(command.Stmts)
		case *syntax.IfClause:
			r.statements(command.Cond)
		case *syntax.ForClause:
			r.loop(command)
		case *syntax.WhileClause:
			r.fail(fmt.Errorf("cannot tell how often the loop at line %d runs", command.Pos().Line()))
		}
	}
}

func (r *scriptReader) loop(clause *syntax.ForClause) {
	var items []string
	over, ok := clause.Loop.(*syntax.WordIter)
	if ok {
		items = r.words(over.Items)
	}
	if !ok || hasUnknown(items...) {
		r.fail(fmt.Errorf("cannot tell how often the loop at line %d runs", clause.Pos().Line()))
		return
	}
	for _, item := range items {
		r.values[over.Name.Value] = item
		r.statements(clause.Do)
	}
}

func (r *scriptReader) declare(clause *syntax.DeclClause) {
	for _, assign := range clause.Args {
		if assign.Name == nil {
			continue // an option
		}
		if !assign.Naked {
			r.values[assign.Name.Value] = r.valueOf(assign)
		}
		if clause.Variant.Value == "export" {
			r.exported[assign.Name.Value] = true
		}
	}
}

func (r *scriptReader) valueOf(assign *syntax.Assign) string {
	if assign.Array != nil {
		return unknown
	}
	value, err := expand.Literal(r.config, assign.Value)
	if assign.Append {
		value = r.values[assign.Name.Value] + value
	}
	if err != nil || len(value) > maxWord {
		return unknown
	}
	return value
}

func (r *scriptReader) words(words []*syntax.Word) []string {
	fields, err := expand.Fields(r.config, words...)
	if err != nil {
		return []string{unknown}
	}
	return fields
}

func (r *scriptReader) call(call *syntax.CallExpr) {
	own := map[string]string{}
	for _, assign := range call.Assigns {
		if own[assign.Name.Value] = r.valueOf(assign); len(call.Args) == 0 {
			r.values[assign.Name.Value] = own[assign.Name.Value]
		}
	}
	words := r.words(call.Args)
	if len(words) == 0 || words[0] == "echo" || words[0] == "printf" || slices.Contains(words, "install") {
		return
	}
	isPytest := func(word string) bool { return path.Base(word) == "pytest" }
	isScript := func(word string) bool { return strings.HasSuffix(word, ".py") }
	if at := slices.IndexFunc(words, isPytest); at >= 0 && words[0] != "command" && words[0] != "which" {
		r.noteRun(words[at+1:], own)
	} else if at := slices.IndexFunc(words, isScript); at >= 0 && flagValue(words, "--out") != "" {
		if r.parser = words[at:]; hasUnknown(r.parser...) {
			r.fail(errors.New("cannot tell the parser's arguments without running a command"))
		}
	}
}

func (r *scriptReader) noteRun(words []string, own map[string]string) {
	run := pytestRun{env: map[string]string{}}
	for name, value := range r.values {
		if r.exported[name] || strings.HasPrefix(name, "TRACE_") {
			run.env[name] = value
		}
	}
	maps.Copy(run.env, own)
	for _, word := range words {
		switch {
		case strings.HasSuffix(word, "trace_plugin") && len(run.args) > 0: // with its -p
			run.args = run.args[:len(run.args)-1]
		case !strings.HasPrefix(word, "-") && (word == r.values["TEST_ID"] || strings.Contains(word+"::", ".py::")):
			run.tests = append(run.tests, word)
		default:
			run.args = append(run.args, word)
		}
	}
	switch r.runs = append(r.runs, run); {
	case hasUnknown(words...) || hasUnknown(run.env["TRACE_FILE"], run.env["TRACE_FUNC"]):
		r.fail(errors.New("cannot tell the test or the scope without running a command"))
	case len(run.tests) == 0:
		r.fail(errors.New("it runs pytest without naming a test"))
	case len(r.runs) > maxRuns:
		r.fail(fmt.Errorf("it runs pytest over %d times", maxRuns))
	}
}

// substitute works out the $(...) with which scripts count and find themselves.
func (r *scriptReader) substitute(out io.Writer, substitution *syntax.CmdSubst) error {
	// The expansion that is under way has the config's buffer.
	inner := *r
	inner.config = &expand.Config{Env: r.config.Env, CmdSubst: r.config.CmdSubst, ProcSubst: r.config.ProcSubst}
	folder, text := testbed, unknown
	syntax.Walk(substitution, func(node syntax.Node) bool {
		call, ok := node.(*syntax.CallExpr)
		if !ok {
			return true
		}
		words := inner.words(call.Args)
		if text = unknown; len(words) == 0 || hasUnknown(words...) {
			return false
		}
		switch last := words[len(words)-1]; words[0] {
		case "cd":
			folder = path.Clean(last)
		case "pwd":
			text = folder
		case "dirname":
			text = path.Dir(last)
		case "realpath", "readlink":
			text = path.Clean(last)
		case "seq":
			text = sequence(words[1:])
		}
		return false
	})
	_, err := io.WriteString(out, text)
	return err
}

// sequence is `seq [FIRST] LAST`.
func sequence(args []string) string {
	if len(args) == 1 {
		args = []string{"1", args[0]}
	}
	var first, last int
	if n, _ := fmt.Sscan(strings.Join(args, " "), &first, &last); n != 2 || len(args) != 2 || first < 0 || last-first > maxSteps {
		return unknown
	}
	var numbers []string
	for step := range last - first + 1 {
		numbers = append(numbers, strconv.Itoa(first+step))
	}
	return strings.Join(numbers, "\n")
}

func hasUnknown(words ...string) bool { return strings.Contains(strings.Join(words, ""), unknown) }

// flagValue returns the value of --name VALUE or --name=VALUE, or "".
func flagValue(words []string, name string) string {
	for i, word := range words {
		if value, ok := strings.CutPrefix(word, name+"="); ok {
			return value
		}
		if word == name && i+1 < len(words) {
			return words[i+1]
		}
	}
	return ""
}
