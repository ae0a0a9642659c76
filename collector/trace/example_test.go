package trace_test

import (
	"fmt"
	"log"

	"github.com/fluxtrace/fluxtrace/collector/trace"
)

// Print each call in a trace with its arguments, and how each test ended.
func ExampleOpen() {
	reader, err := trace.Open("testdata/version1.flux")
	if err != nil {
		log.Fatal(err)
	}
	defer reader.Close()
	for record, err := range reader.Records() {
		switch record := record.(type) {
		case nil:
			fmt.Println(err)
		case *trace.Outcome:
			fmt.Println(record.Test.ID, record.Result)
		case *trace.Event:
			if record.Kind == trace.Call && record.Test != nil {
				fmt.Println("call", record.Func.Name)
				for _, argument := range record.Locals {
					fmt.Println(" ", argument.Name, "=", argument.Value.Repr)
				}
			}
		}
	}
	// Output:
	// call pkg.m.C.one
	//   n = 7
	// call pkg.m.é
	// test_it.py::test_a[é] failed
}
