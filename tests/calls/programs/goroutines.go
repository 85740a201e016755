// Goroutines that move between threads, grow their stacks and are preempted by signals.
package main

import (
	"runtime"
	"sync"
)

//go:noinline
func probe_red() {}

//go:noinline
func probe_blue() {}

//go:noinline
func grow(depth int) int {
	var ballast [64]int
	ballast[depth%64] = depth
	if depth == 0 {
		runtime.Gosched()
		return 0
	}
	return grow(depth-1) + ballast[7]
}

//go:noinline
func work(turns chan int, probe func()) {
	for i := 0; i < 50; i++ {
		turns <- i
		grow(i * 4)
		<-turns
		if i%16 == 15 {
			runtime.GC()
		}
		probe()
	}
}

var done sync.WaitGroup
var turns = make(chan int, 2)

func red() {
	work(turns, probe_red)
	done.Done()
}

func blue() {
	work(turns, probe_blue)
	done.Done()
}

func main() {
	done.Add(6)
	for i := 0; i < 3; i++ {
		go red()
		go blue()
	}
	done.Wait()
}
