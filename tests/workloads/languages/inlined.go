// Uses a fifth of a second of CPU time in main.main > main.outer > (main.middle > main.inner, inlined).
package main

import "syscall"

var sum uint64

func inner() {
	for i := uint64(0); i < 1000000; i++ { sum += i * i } // inner calls
}

func middle() {
	inner() // middle calls
}

//go:noinline
func outer() {
	middle() // outer calls
}

func main() {
	for usage := (syscall.Rusage{}); usage.Utime.Nano() < 200e6; {
		outer() // main calls
		syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	}
}
