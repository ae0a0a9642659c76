package workspace

import (
	"fmt"
	"strings"
)

// DefaultSourceSize is how many bytes of source go into a prompt, about 15,000 tokens.
const DefaultSourceSize = 60_000

// AnswerFile is where an agent leaves its answer, in its working folder.
const AnswerFile = "answer.json"

const noRunning = "You cannot run the code: work the answer out by reading it."

// ToolPrompt puts the question to a model that has [Tools].
func (w *Workspace) ToolPrompt() string {
	return w.prompt("Use the tools to read the repository. "+noRunning, "End your reply with the answer")
}

// InlinePrompt puts the question to a model without tools, with about size bytes of source.
func (w *Workspace) InlinePrompt(size int) string {
	return w.source(size) + w.prompt("Its relevant source is above, with line numbers. "+noRunning, "End your reply with the answer")
}

// AgentPrompt puts the question to an agent that works in a copy of the workspace.
func (w *Workspace) AgentPrompt(mayExecute bool) string {
	means := noRunning
	if mayExecute {
		means = "You may run the code."
	}
	return w.prompt("The repository is in your working folder. "+means, "Write the answer to "+AnswerFile+" in your working folder")
}

func (w *Workspace) prompt(means, delivery string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "This is a question about what a Python repository's code does when its tests run. %s\n\n", means)
	fmt.Fprintf(&text, "%s\n\n", strings.TrimSpace(w.record.Question))
	if files := w.testFiles(); len(files) > 0 {
		fmt.Fprintf(&text, "The tests are in %s.\n", strings.Join(files, ", "))
	}
	fmt.Fprintf(&text, "%s: one JSON object of this shape, with values in place of the names of types.\n%s\n", delivery, w.record.Template)
	return text.String()
}
