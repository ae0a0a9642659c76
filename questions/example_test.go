package questions_test

import (
	"context"
	"fmt"
	"log"

	"github.com/fluxtrace/fluxtrace/collector/trace"
	"github.com/fluxtrace/fluxtrace/questions"
)

// Many questions are answered in one pass over a stored trace. In this one, total([3, -1]) adds up
// price(n), and catches the ValueError that a negative n raises.
func ExampleAnswer() {
	reader, err := trace.Open("../collector/trace/testdata/version1-recorded.flux")
	if err != nil {
		log.Fatal(err)
	}
	defer reader.Close()

	sheet, err := questions.Answer(context.Background(), reader, []questions.Query{
		{Spec: questions.Spec{Ask: "loop_iteration_count", Func: "app.total", Loop: 13, Invocation: 1}},
		{Spec: questions.Spec{Ask: "caught_exceptions", Func: "app.total", Invocation: 1}},
	})
	if err != nil {
		log.Fatal(err)
	}
	for _, result := range sheet.Results {
		fmt.Println(string(result.Answer), result.Err)
	}
	// Output:
	// {"loop_iteration_count":2} <nil>
	// {"caught_exception_kinds":["ValueError"]} <nil>
}
