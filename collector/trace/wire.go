package trace

import "errors"

// Version is the version of the format that this package writes, and the newest that it reads.
// docs/trace-format.md says what may be added without changing it.
const Version = 1

// The limits of a trace. They bound the memory that reading any file can take.
const (
	MaxRecordBytes   = 64 << 20  // of text and binary data in one record
	MaxRecordItems   = 1 << 20   // array and map elements in one record
	MaxDeclaredBytes = 512 << 20 // of source files and functions together, which a reader keeps
	MaxFileFuncs     = 1 << 16   // functions of one source file

	maxDepth     = 1000    // nesting within a record
	maxNames     = 1 << 16 // entries of the name table
	maxNameBytes = 255     // a longer name is not entered in it
	maxWindow    = 8 << 20 // zstd's
)

// The reasons that a file is refused. A Reader's errors wrap one, unless reading itself failed.
var (
	ErrForeign = errors.New("not a fluxtrace trace")
	ErrNewer   = errors.New("written by a newer fluxtrace")
	ErrCut     = errors.New("the trace is cut short")
	ErrCorrupt = errors.New("the trace is corrupt")
)

// signature and Version make up the first record.
const signature = "fluxtrace"

// The tags of the records that are a tag and a map. An event's tag is its Kind.
const (
	tagHeader  = "header"
	tagFile    = "file"
	tagFunc    = "func"
	tagTest    = "test"
	tagPhase   = "phase"
	tagOutcome = "outcome"
	tagGap     = "gap"
	tagChild   = "child"
	tagEnd     = "end"
)

// The positions in an event's array. Those after fieldOffset are left off its end when empty.
const (
	fieldKind = iota
	fieldPlace
	fieldLine
	fieldOffset
	fieldLocals
	fieldFlags
	fieldValue
	fieldException
	fieldReadings
	fieldDeleted
)

// The bits of fieldFlags.
const (
	flagDirect = 1 << iota
	flagRaised
)

// place is what an event mostly shares with the one before it, and then does not repeat.
type place struct {
	fn                    *Func
	thread, frame, parent int
	inTest                bool
}

type wireFile struct {
	Path    string      `msgpack:"path"`
	Module  string      `msgpack:"module"`
	Text    string      `msgpack:"text"`
	Outline []wirePlace `msgpack:"outline"`
}

type wirePlace struct {
	Name      string `msgpack:"name"`
	CodeName  string `msgpack:"code_name"`
	FirstLine int    `msgpack:"first_line"`
	DefLine   int    `msgpack:"def_line"`
	EndLine   int    `msgpack:"end_line"`
	Resumable bool   `msgpack:"resumable"`
}

type wireFunc struct {
	File        int     `msgpack:"file"`
	Name        string  `msgpack:"name"`
	Class       string  `msgpack:"class"`
	CodeName    string  `msgpack:"code_name"`
	FirstLine   int     `msgpack:"first_line"`
	DefLine     int     `msgpack:"def_line"`
	EndLine     int     `msgpack:"end_line"`
	Resumable   bool    `msgpack:"resumable"`
	Lines       []int   `msgpack:"lines"`
	Fingerprint uint32  `msgpack:"fingerprint"`
	Capture     Capture `msgpack:"capture"`
	Facts       []byte  `msgpack:"facts"`
}

type wireOutcome struct {
	TestID  string `msgpack:"test"`
	Outcome `msgpack:",inline"`
}

type wireGap struct {
	TestID string `msgpack:"test"`
	Gap    `msgpack:",inline"`
}

type wireChild struct {
	TestID string `msgpack:"test"`
	Child  `msgpack:",inline"`
}

// isTabled reports whether a name that is spelled out enters a name table that has size entries.
func isTabled(name string, size int) bool { return size < maxNames && len(name) <= maxNameBytes }
