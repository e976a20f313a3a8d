// Imports C so that it is linked dynamically, and the library can be preloaded.
package main

import "C"

type table struct{ state uint64 }

//go:noinline
func (t *table) shuffle() {
	for i := uint64(0); i < 100000000; i++ { t.state = t.state*(t.state|3) ^ i } // hot line
}

func main() {
	(&table{1}).shuffle()
}
