// Built beside spin.go, it puts C code in front of Go's.
package main

// int one(void) { return 1; }
import "C"

var one = C.one()
