package cli

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/usher-rec/usher/pkg/train"
)

// progress shows fits as they go: a bar on a terminal, and log lines otherwise.
type progress struct {
	out      io.Writer
	terminal bool
	bar      *progressbar.ProgressBar
	logged   time.Time
}

// logEvery is the longest silence in a log while a fit makes progress.
const logEvery = 10 * time.Second

func newProgress(console *Console) *progress {
	file, ok := console.Err.(*os.File)
	return &progress{out: console.Err, terminal: ok && term.IsTerminal(int(file.Fd())), logged: time.Now()}
}

func (p *progress) hooks() train.Hooks { return train.Hooks{Progress: p.step, Fitted: p.fitted} }

func (p *progress) step(name string, stage train.Stage, done, total int) {
	if !p.terminal {
		if time.Since(p.logged) >= logEvery && done > 0 {
			p.log("%s, %s: step %d of %d", name, stage, done, total)
		}
		return
	}
	if p.bar == nil {
		p.bar = progressbar.NewOptions(total,
			progressbar.OptionSetWriter(p.out), progressbar.OptionSetDescription(fmt.Sprintf("%s, %s", name, stage)),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionSetRenderBlankState(true))
	}
	p.bar.ChangeMax(total + 1) // a full bar would stay on the screen
	_ = p.bar.Set(min(done, total))
}

func (p *progress) fitted(name string, stage train.Stage, elapsed time.Duration) {
	if p.terminal {
		_ = p.bar.Clear()
		p.bar = nil
	} else {
		p.log("%s, %s: done in %.2f s", name, stage, elapsed.Seconds())
	}
}

func (p *progress) log(format string, args ...any) {
	p.logged = time.Now()
	fmt.Fprintf(p.out, format+"\n", args...)
}
