package source

import (
	"bytes"
	"errors"
	"fmt"
	"math"

	"github.com/vmihailenco/msgpack/v5"
)

// facts is the decoded form of Func.Facts.
type facts struct {
	node *Node
	code []Instr
	free []string
}

const (
	nodeColumns  = 7 // before the attributes
	instrColumns = 10
	maxDepth     = 20_000 // deeper than any tree that the interpreter compiles
)

// row is a node or an instruction as the dump gives it: strings and whole numbers.
type row []any

func encodeFacts(nodes, code []row, free []string) ([]byte, error) {
	var buf bytes.Buffer
	enc := msgpack.NewEncoder(&buf)
	enc.UseCompactInts(true)
	enc.UseCompactFloats(true) // JSON made floats of the whole numbers
	err := enc.Encode([]any{nodes, code, free})
	return buf.Bytes(), err
}

// factsReader reads values until the first error. It never allocates by a length that the data declares.
type factsReader struct {
	dec *msgpack.Decoder
	err error
}

func (r *factsReader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *factsReader) length() int {
	n, err := r.dec.DecodeArrayLen()
	r.fail(err)
	return n
}

func (r *factsReader) text() string {
	s, err := r.dec.DecodeString()
	r.fail(err)
	return s
}

func (r *factsReader) number() int {
	n, err := r.dec.DecodeInt64()
	r.fail(err)
	if n < -1 || n > math.MaxInt32 {
		r.fail(fmt.Errorf("number %d is out of range", n))
	}
	return int(n)
}

func (r *factsReader) span() Span {
	return Span{Line: r.number(), Col: r.number(), EndLine: r.number(), EndCol: r.number()}
}

func (r *factsReader) texts(n int) []string {
	var texts []string
	for ; n > 0 && r.err == nil; n-- {
		texts = append(texts, r.text())
	}
	return texts
}

// nodes reads a tree, and returns its nodes with the root first.
func (r *factsReader) nodes() []*Node {
	var nodes []*Node
	var depths []int
	for i, count := 0, r.length(); i < count && r.err == nil; i++ {
		attrs := r.length() - nodeColumns
		n := &Node{Type: r.text()}
		up := r.number()
		n.Field, n.Span, n.attrs = r.text(), r.span(), r.texts(attrs)
		if attrs < 0 || attrs%2 != 0 || i > 0 && (up < 1 || up > i || depths[i-up] >= maxDepth) {
			r.fail(fmt.Errorf("node %d is malformed", i))
			break
		}
		depth := 0
		if i > 0 {
			n.Parent, depth = nodes[i-up], depths[i-up]+1
			n.Parent.Children = append(n.Parent.Children, n)
		}
		nodes, depths = append(nodes, n), append(depths, depth)
	}
	return nodes
}

func (r *factsReader) code() []Instr {
	var code []Instr
	for i, count := 0, r.length(); i < count && r.err == nil; i++ {
		columns := r.length()
		in := Instr{Op: r.text(), Name: r.text(), Offset: r.number(), Arg: r.number(),
			Target: r.number(), Handler: r.number(), Span: r.span()}
		if columns != instrColumns || in.Offset < 0 || i > 0 && in.Offset <= code[i-1].Offset {
			r.fail(fmt.Errorf("instruction %d is malformed", i))
		}
		code = append(code, in)
	}
	return code
}

func decodeFacts(data []byte) (facts, error) {
	in := bytes.NewReader(data)
	r := factsReader{dec: msgpack.NewDecoder(in)}
	if r.length() != 3 {
		r.fail(errors.New("not an array of three parts"))
	}
	nodes, code, free := r.nodes(), r.code(), r.texts(r.length())
	switch {
	case r.err != nil:
		return facts{}, r.err
	case in.Len() > 0:
		return facts{}, errors.New("bytes after the end")
	case len(nodes) == 0 || !nodes[0].IsFunc():
		return facts{}, errors.New("the tree is not a function's")
	}
	return facts{node: nodes[0], code: code, free: free}, nil
}

// buildTree returns the nodes of the dump's rows, in the same order.
func buildTree(rows []row) ([]*Node, error) {
	data, err := encodeFacts(rows, nil, nil)
	if err != nil {
		return nil, err
	}
	r := factsReader{dec: msgpack.NewDecoder(bytes.NewReader(data))}
	r.length()
	nodes := r.nodes()
	if len(nodes) == 0 {
		r.fail(errors.New("the tree is empty"))
	}
	return nodes, r.err
}
