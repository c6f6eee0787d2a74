// Uses a third of a second of CPU time in main.main > main.turn > main.(*mill).grind.
package main

import "syscall"

type mill struct{ flour int }

//go:noinline
func (m *mill) grind() {
	for i := 0; i < 1000000; i++ {
		m.flour += i
	}
}

//go:noinline
func turn(m *mill) {
	for usage := (syscall.Rusage{}); usage.Utime.Nano() < 333e6; {
		m.grind()
		syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	}
}

func main() {
	turn(&mill{})
}
