package workspace

import (
	"fmt"
	"slices"
	"strings"
)

// DefaultSourceSize is how many bytes of source go into a prompt, about 15,000 tokens.
const DefaultSourceSize = 60_000

// AnswerFile is where an agent leaves its answer, in its working folder.
const AnswerFile = "answer.json"

const noRunning = "You cannot run the code: work the answer out by reading it."

// ToolPrompt puts the question to a model that has [Tools].
func (w *Workspace) ToolPrompt() string {
	return w.prompt("Use the tools to read the repository. "+noRunning, "End your reply with that JSON object")
}

// InlinePrompt puts the question to a model without tools, with about size bytes of source.
func (w *Workspace) InlinePrompt(size int) string {
	return w.source(size) + w.prompt("Its relevant source is above, with line numbers. "+noRunning, "End your reply with that JSON object")
}

// AgentPrompt puts the question to an agent that works in a copy of the workspace.
func (w *Workspace) AgentPrompt(mayExecute bool) string {
	means := noRunning
	if mayExecute {
		means = "You may run the code."
	}
	return w.prompt("The repository is in your working folder. "+means, "Write that JSON object to "+AnswerFile+" in your working folder")
}

func (w *Workspace) prompt(means, delivery string) string {
	var text strings.Builder
	question := strings.TrimSpace(w.record.Question)
	fmt.Fprintf(&text, "This is a question about what a Python repository's code does when its tests run. %s\n\n%s\n\n", means, question)
	if slices.ContainsFunc(w.testFiles(), func(name string) bool { return !strings.Contains(question, name) }) {
		fmt.Fprintf(&text, "The tests are in %s.\n", strings.Join(w.testFiles(), ", "))
	}
	if !strings.Contains(question, string(w.record.Template)) {
		fmt.Fprintf(&text, "Answer with one JSON object of this form: %s\n", w.record.Template)
	}
	return text.String() + delivery + ", with values in place of the names of types.\n"
}
