// Goroutines that call C, are preempted and fault, under Go's own SIGPROF profiler.
package main

/*
#include <stdlib.h>
#include <string.h>

static int fill(int size) {
	char *volatile block = malloc(size);
	memset(block, 1, size);
	int last = block[size - 1];
	free(block);
	return last;
}
*/
import "C"

import (
	"fmt"
	"io"
	"os/exec"
	"runtime/pprof"
)

func churn(results chan<- int) {
	total := 0
	defer func() {
		recover()
		results <- total
	}()
	for i := 0; i < 100000; i++ {
		total += int(C.fill(C.int(1+i%9000))) + len(fmt.Sprint(i))
	}
	var nowhere *int
	total += *nowhere
}

func main() {
	results := make(chan int)
	for round := 0; round < 2; round++ {
		for i := 0; i < 3; i++ {
			go churn(results)
		}
		fmt.Println(<-results, <-results, <-results, pprof.StartCPUProfile(io.Discard) == nil)
	}
	pprof.StopCPUProfile()
	fmt.Println(exec.Command("true").Run())
}
