// Command fit times one cold fit of one model on all rows, as a peer's fit is timed: without reading
// the file and with nothing held out. It prints the seconds.
//
//	fit RATINGS MODEL [OPTION=VALUE ...]
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"strings"
	"time"

	"github.com/usher-rec/usher/pkg/ingest"
	"github.com/usher-rec/usher/pkg/train"
)

func main() {
	if len(os.Args) < 3 {
		log.Fatal("usage: fit RATINGS MODEL [OPTION=VALUE ...]")
	}
	if err := fit(context.Background(), os.Args[1], os.Args[2], os.Args[3:]); err != nil {
		log.Fatal(err)
	}
}

func fit(ctx context.Context, ratings, name string, settings []string) error {
	data, err := ingest.Load(ctx, ingest.Options{Access: ingest.Access{Log: io.Discard}, Ratings: []ingest.Source{{Location: ratings}}}, nil)
	if err != nil {
		return err
	}
	options := train.DefaultOptions()
	options.Models, options.Set = []string{name}, map[string]string{}
	for _, setting := range settings {
		option, value, _ := strings.Cut(setting, "=")
		options.Set[name+"."+option] = value
	}
	plan, err := train.NewPlan(data, options)
	if err != nil {
		return err
	}
	_, err = plan.TrainOnce(ctx, train.Hooks{Fitted: func(fitted string, _ train.Stage, elapsed time.Duration) {
		if fitted == name {
			fmt.Println(elapsed.Seconds())
		}
	}})
	return err
}
