package trace

// Kind is what happened in a frame.
type Kind uint8

// The kinds of event.
const (
	Call   Kind = iota // the frame starts, with its arguments bound
	Resume             // it goes on after a yield; the first event of a frame that started before the first test
	Line               // a line is about to run
	Yield              // it is suspended by yield or await
	Return             // it ends, by a return or by an exception
	Raise              // an exception is raised in it, or arrives from a callee
)

// String returns the name that show prints.
func (k Kind) String() string {
	return [...]string{"call", "resume", "line", "yield", "return", "exception"}[k]
}

// Event is one thing that the interpreter did in a frame of a function in scope.
//
// A generator that is closed or dropped while suspended may never have a Return: from Python 3.12
// the interpreter does not resume one that has no handler to run.
type Event struct {
	Kind   Kind
	Test   *Test // nil for what other threads do between two tests
	Func   *Func
	Thread int  // 1 for the thread that runs the tests, then in order of appearance
	Frame  int  // from 1, in order of appearance; one number through yields and resumes
	Parent int  // the nearest traced frame below this one on the thread's stack, or 0
	Direct bool // Call and Resume: Parent itself is the caller, comprehension frames aside
	Line   int  // for a Call, the function's first line; 0 where the interpreter has none
	// Offset is the frame's f_lasti, or -1 where the code that ran is not the function's own
	// bytecode (pytest rewrote its assertions). A Line event that comes from a backward jump within
	// one line carries the offset of the jump or of its target, as the Python version has it.
	Offset int

	Locals   []Local  // those that changed since the frame's last event
	Deleted  []string // those that are no longer bound
	Readings []Reading

	Value  *Value // Yield and Return, with Capture.Results
	Raised bool   // Return: the frame ends by an exception
	// Exception is, for a Raise, the exception raised; for a Return with Raised, the one that leaves,
	// or nil if it could not be observed; for a Line of a function that has try, with or a bare raise,
	// the exception being handled (sys.exception()), which may be a caller's.
	Exception *Exception
}

// Local is a variable with its value.
type Local struct {
	Name  string
	Value Value
}

// Value is what was seen of a Python object.
type Value struct {
	Repr    string
	Type    string // the bare class name
	Inexact Flaw   // why no answer may be built on Repr; empty if it is exact
	Number  string // if measured, and an integer (NumPy's too, not bool) or a finite float: a JSON number
	Length  int    // if measured and HasLen
	HasLen  bool   // measured, and a built-in string or collection
}

// Flaw is the reason that a value is inexact.
type Flaw string

// The flaws of a value.
const (
	Cut      Flaw = "cut"      // longer than Header.MaxValue
	Address  Flaw = "address"  // holds a memory address
	Path     Flaw = "path"     // holds an absolute path of the machine
	Failed   Flaw = "failed"   // repr raised, or gave text that is not Unicode
	Unstable Flaw = "unstable" // two reprs in a row differed
	Secret   Flaw = "secret"   // held a value given with --env, which stands there as $NAME
)

// Reading is the result of one probe. Its value is always measured.
type Reading struct {
	Probe  int
	Status Status
	Value  Value // Read: the value. Unbound and Threw: Type is the exception's class and Repr its message
}

// Status is how a probe's evaluation ended.
type Status uint8

// The statuses of a reading.
const (
	Read    Status = iota // a value
	True                  // of a Truth probe
	False                 // of a Truth probe
	Unbound               // NameError, UnboundLocalError or AttributeError
	Threw                 // any other exception
)

// Exception is an exception object as one event saw it.
type Exception struct {
	ID      int    // from 1; the same object has the same ID in every frame
	Type    string // the bare class name
	Origin  bool   // Raise: first raised here, or in C code called from here
	Message *Value // str(exc); Raise and Return, with Capture.Results
	Repr    *Value // repr(exc); likewise
}
