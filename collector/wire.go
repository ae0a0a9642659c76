package collector

import (
	"strconv"
	"strings"
)

// The agent's records are text. Each ends with recordEnd, and its parts are set apart by itemEnd.
//
// An event starts with its kind and "FRAME OFFSET LINE"; a call or a resume adds "THREAD FUNC DIRECT".
// FRAME is an address, which a later call may use again. Each further item starts with its own kind,
// and has fields set apart by fieldEnd. A value's fields are its type, flaw, number, length and text.
// A note is its kind, and then one item for each of its fields.
const (
	itemEnd    = '\x01'
	recordEnd  = '\x02'
	escapeMark = '\x03' // followed by a digit, it stands for the character with that code
	fieldEnd   = '\x04'

	callRecord   = 'C'
	resumeRecord = 'U'
	lineRecord   = 'L'
	yieldRecord  = 'Y'
	returnRecord = 'R'
	unwindRecord = 'W'
	raiseRecord  = 'X'

	batchNote   = '#' // its number; first in each batch
	listingNote = 'N' // the listing of a job that collects late, as JSON
	testNote    = 'T' // its position in the listing
	phaseNote   = 'P' // its name
	reportNote  = 'O' // phase, outcome, whether it was expected to fail, error
	testEndNote = 'E'
	childNote   = 'K' // its arguments
	gapNote     = 'G' // cause, addition
	overNote    = 'Z' // the last test has ended

	localItem     = '=' // name, value
	deletedItem   = '-' // name
	resultItem    = 'v' // value
	readingItem   = 'p' // probe, status, and a value unless the status is T or F
	exceptionItem = 'x' // address, the traceback entry of its last report, type
	messageItem   = 'm' // value
	reprItem      = 'r' // value
	raisedItem    = 't' // the traceback entry of this report, whether it is the first
	handlingItem  = 'h' // a caller is handling an exception

	sameAsText = "=" // a number that its value's text spells
)

var errGarbled = &gapError{"debugger", "the traced process sent something unreadable: a test may have written to the debugger's socket"}

var unescaper = strings.NewReplacer("\x030", "\x00", "\x031", "\x01", "\x032", "\x02", "\x033", "\x03", "\x034", "\x04")

func unescape(text string) string {
	if strings.IndexByte(text, escapeMark) < 0 {
		return text
	}
	return unescaper.Replace(text)
}

// cursor is the part of a record that has not been read.
type cursor string

// next returns what stands before the next separator, and moves past it.
func (c *cursor) next(separator byte) string {
	text := string(*c)
	at := strings.IndexByte(text, separator)
	if at < 0 {
		*c = ""
		return text
	}
	*c = cursor(text[at+1:])
	return text[:at]
}

func (c *cursor) number(separator byte) int {
	number, _ := strconv.Atoi(c.next(separator))
	return number
}

func (c *cursor) address(separator byte) uint64 {
	address, _ := strconv.ParseUint(c.next(separator), 10, 64)
	return address
}
