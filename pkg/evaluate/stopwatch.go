package evaluate

import (
	"syscall"
	"time"
)

// stopwatch adds up wall time and the process's CPU time. Other programs on the machine stretch the
// first, and hardly the second.
type stopwatch struct {
	wall, cpu time.Duration

	running   bool
	wallStart time.Time
	cpuStart  time.Duration
}

func (s *stopwatch) start() {
	if !s.running {
		s.running, s.wallStart, s.cpuStart = true, time.Now(), processCPU()
	}
}

func (s *stopwatch) stop() {
	if s.running {
		s.running, s.wall, s.cpu = false, s.wall+time.Since(s.wallStart), s.cpu+processCPU()-s.cpuStart
	}
}

// microsEach is the CPU time for each of n things.
func (s *stopwatch) microsEach(n int) float64 { return s.cpu.Seconds() * 1e6 / float64(n) }

func processCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
