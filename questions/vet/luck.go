package vet

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/fluxtrace/fluxtrace/collector/source"
)

// luck is a set of ways in which code can give another result on another day or machine. A repeat
// seconds later does not expose the date, nor a branch taken once in a thousand draws, so the
// lines that ran are read for them.
type luck uint8

const (
	clock   luck = 1 << iota
	entropy      // cannot be seeded
	draws        // random unless the test seeds it
	seeds
	machine   // the working directory, the host, the user
	ownPath   // where the checkout is
	opensFile // what makes ownPath harmless: it only leads to the repository's data
	slow      // no luck, but time that events do not show: drawing a figure, or sleeping
)

var luckyNames = []struct {
	luck    luck
	pattern *regexp.Regexp // over a dotted name with its import resolved, then "()" or "(_)" if it is called
}{
	{clock, regexp.MustCompile(`^time\.(time|monotonic|perf_counter|process_time|thread_time|clock_gettime)(_ns)?\b|^time\.(localtime|gmtime|ctime|asctime)\(\)|^time\.strftime\(_?\)|\.(now|utcnow|today)\(|(date|time|Timestamp)\.(now|utcnow|today)$|^timeit\.|^os\.times\b|\.(st_|get)[acm]time`)},
	{entropy, regexp.MustCompile(`^os\.(urandom|getpid|getppid|getrandom)\b|^uuid\.uuid[1467]\b|^secrets\.(token|rand|choice)|SystemRandom|\.seed\(\)`)},
	{seeds, regexp.MustCompile(`(^|\.)(seed|seed_instance|manual_seed|set_seed|Random|RandomState|default_rng)\(_+\)`)},
	{draws, regexp.MustCompile(`\.(random|rand[n]?|randint|randrange|randbytes|getrandbits|choices?|shuffle|permutation|uniform|integers|gauss|\w+variate)\(|(^|\.)random\.(rand\w*|choices?|shuffle|sample|\w*normal|uniform|triangular|poisson|binomial|beta|gamma|exponential)\b`)},
	{machine, regexp.MustCompile(`^os\.(getcwd|getlogin|getuid|uname|cpu_count)\b|\.(cwd|home)\(\)|\.(gethostname|cpu_count)\b|^platform\.(node|platform|release)\b|^getpass\.getuser\b|^sys\.(executable|prefix)$`)},
	{ownPath, regexp.MustCompile(`(^|\.)__file__$|\.(abspath|realpath|expanduser|absolute)\(|^tmp_?(path|dir)$|^tempfile\.`)},
	{opensFile, regexp.MustCompile(`(^|\.)(open|read\w*|load\w*|dirname|join|joinpath|parent|parents|with_name)\b`)},
	{slow, regexp.MustCompile(`^matplotlib\.pyplot\.(figure|subplots?|axes|gc[af]|plot|imshow|show)\(|\.savefig\(|^time\.sleep\(`)},
}

var (
	importLine = regexp.MustCompile(`(?m)^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^)]*\)|[^\n#;]+)`)
	imported   = regexp.MustCompile(`([\w.]+)(?:\s+as\s+(\w+))?`)
	assignment = regexp.MustCompile(`^\s*(\w+)\s*(?::[^=]+)?=[^=]`)
	mention    = regexp.MustCompile(`([A-Za-z_.][\w.]*)(\(\s*\)?)?`)
)

// luckReader finds the lines of a repository that bring in luck. It is safe for concurrent use.
type luckReader struct {
	root    string
	modules func() map[string][]string // the paths of files, by the last part of their module's name
	mu      sync.Mutex
	files   map[string]*module
	funcs   map[funcKey]map[int]finding
	names   map[string]luck
}

type funcKey struct {
	path, name string
	line, size int // of the file: copies of a test that lie outside the repository share a path
}

// finding is the luck of one line, with a name that brings it in.
type finding struct {
	luck luck
	name string
}

// module is what a file does when it is imported.
type module struct {
	imports   map[string]string // local name to dotted origin
	constants map[string]luck   // names of the module and its classes that were computed from luck
	seeded    bool
}

func newLuckReader(root string, index *source.Index) *luckReader {
	return &luckReader{
		root: root, files: map[string]*module{}, funcs: map[funcKey]map[int]finding{}, names: map[string]luck{},
		modules: sync.OnceValue(func() map[string][]string {
			paths, _ := index.List([]string{"."}, false) // without them, only constants of other modules are missed
			byName := map[string][]string{}
			for _, file := range paths {
				name := path.Base(strings.TrimSuffix(strings.TrimSuffix(file, ".py"), "/__init__"))
				byName[name] = append(byName[name], file)
			}
			return byName
		}),
	}
}

// lines returns the findings of a function by line. Line 0 has those of every call: its defaults,
// its decorators and its module.
func (r *luckReader) lines(fn *source.Func) map[int]finding {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := funcKey{fn.File.Path, fn.Name, fn.FirstLine, len(fn.File.Text)}
	if found, ok := r.funcs[key]; ok {
		return found
	}
	m, found := r.module(fn.File.Text), map[int]finding{}
	if m.seeded && source.IsTest(fn.File.Path) {
		found[0] = finding{luck: seeds}
	}
	var all luck
	scan := func(root *source.Node, lineOf func(*source.Node) int) {
		root.Inspect(func(n *source.Node) bool {
			if n.Is("Name", "Attribute") && n.Attr("ctx") == "Load" && n.Field != "annotation" && n.Field != "returns" {
				name := dotted(n) + callOf(n)
				if l := r.classify(m, name, true); l&^opensFile != 0 {
					found[lineOf(n)] = finding{found[lineOf(n)].luck | l, dotted(n)}
				} else {
					all |= l
				}
			}
			return n.Field != "annotation" && n.Field != "returns"
		})
	}
	scan(fn.Node(), func(n *source.Node) int { return n.Line })
	for _, outer := range fn.Node().Outer() {
		scan(outer, func(*source.Node) int { return 0 })
	}
	for line, f := range found {
		found[line] = finding{f.luck | all, f.name}
	}
	r.funcs[key] = found
	return found
}

// dotted returns a chain of attributes as text. One that starts from no name begins with a dot.
func dotted(n *source.Node) string {
	if n.Is("Attribute") {
		return dotted(n.Child("value")) + "." + n.Attr("attr")
	}
	return n.Attr("id")
}

// callOf returns "" for a name that is not called, and else brackets with "_" for each argument but None.
func callOf(n *source.Node) string {
	if n.Field != "func" {
		return ""
	}
	arguments := slices.DeleteFunc(slices.Concat(n.Parent.List("args"), n.Parent.List("keywords")),
		func(a *source.Node) bool { return a.Is("Constant") && a.Attr("value") == "None" })
	return "(" + strings.Repeat("_", len(arguments)) + ")"
}

func (r *luckReader) classify(m *module, name string, followImports bool) luck {
	chain, call, _ := strings.Cut(name, "(")
	parts := strings.Split(chain, ".")
	found := m.constants[parts[0]] | m.constants[parts[len(parts)-1]]
	if origin, ok := m.imports[parts[0]]; ok {
		parts = slices.Concat(strings.Split(origin, "."), parts[1:])
		if last := len(parts) - 1; followImports && last > 0 {
			for _, file := range r.modules()[parts[last-1]] {
				found |= r.moduleAt(file).constants[parts[last]]
			}
		}
	} else if len(parts) > 1 && slices.Contains([]string{"time", "secrets", "uuid", "platform", "timeit"}, parts[0]) {
		parts[0] = "" // a variable of that name
	}
	if name = strings.Join(parts, "."); call != "" {
		name += "(" + call
	}
	own, ok := r.names[name]
	if !ok {
		for _, lucky := range luckyNames {
			if own == 0 && lucky.pattern.MatchString(name) {
				own = lucky.luck
			}
		}
		r.names[name] = own
	}
	return found | own
}

func (r *luckReader) moduleAt(file string) *module {
	if m, ok := r.files[file]; ok {
		return m
	}
	text, _ := os.ReadFile(filepath.Join(r.root, file)) // an unreadable file was not imported
	r.files[file] = r.module(string(text))
	return r.files[file]
}

// module reads a file's imports and constants from its text, as parsing every module that a test
// touches would cost more than the test. It errs towards finding luck.
func (r *luckReader) module(text string) *module {
	if m, ok := r.files[text]; ok {
		return m
	}
	m := &module{imports: map[string]string{}, constants: map[string]luck{}}
	r.files[text] = m
	for _, statement := range importLine.FindAllStringSubmatch(text, -1) {
		for _, item := range imported.FindAllStringSubmatch(statement[2], -1) {
			origin, local := strings.TrimLeft(statement[1]+"."+item[1], "."), item[2]
			if local == "" {
				local = item[1]
			}
			m.imports[local] = origin
		}
	}
	target, inDef, inString := "", -1, false
	for line := range strings.Lines(text) {
		wasInString := inString
		if inString = inString != ((strings.Count(line, `"""`)+strings.Count(line, "'''"))%2 == 1); wasInString {
			continue
		}
		code := strings.TrimLeft(line, " \t")
		indent := len(line) - len(code)
		if strings.TrimSpace(code) == "" || inDef >= 0 && (indent > inDef || code[0] == ')') || strings.HasPrefix(code, "#") {
			continue
		}
		if inDef = -1; strings.HasPrefix(code, "def ") || strings.HasPrefix(code, "async def ") {
			target, inDef = "", indent
			continue
		}
		if match := assignment.FindStringSubmatch(line); match != nil && (indent <= 4 || target == "") {
			target, code = match[1], line[len(match[0])-1:]
		} else if indent == 0 || strings.HasPrefix(code, "@") {
			target = ""
		}
		var found luck
		for _, match := range mention.FindAllStringSubmatch(code, -1) {
			call := "(_)"
			if strings.HasSuffix(match[2], ")") {
				call = "()"
			}
			if match[2] == "" {
				call = ""
			}
			found |= r.classify(m, match[1]+call, false)
		}
		m.seeded = m.seeded || found&seeds != 0
		if found &^= seeds; target != "" && found&^opensFile != 0 {
			m.constants[target] |= found
		}
	}
	return m
}
