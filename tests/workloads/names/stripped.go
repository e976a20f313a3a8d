// Imports C so that it is linked dynamically, and the library can be preloaded.
package main

import "C"

type table struct{ state uint64 }

func stir(x uint64) uint64 {
	x *= x; x *= x; x *= x; x *= x; x *= x; x *= x; x *= x; x *= x; return x * x // hot line
}

func mix(state, salt uint64) uint64 {
	return stir(state) ^ salt // call of stir
}

//go:noinline
func (t *table) shuffle() {
	for i := uint64(0); i < 30000000; i++ {
		t.state = mix(t.state, i)
	}
}

func main() {
	(&table{1}).shuffle()
}
