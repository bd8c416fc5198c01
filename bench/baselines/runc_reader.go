// The reader that the kubelet and runc use, over the files listed in the first argument.
// For each line of input it reads them all, without parsing, and prints the process's CPU nanoseconds.
package main

import (
	"bufio"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/opencontainers/runc/libcontainer/cgroups"
)

func cpuNs() int64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		log.Fatal(err)
	}
	return usage.Utime.Nano() + usage.Stime.Nano()
}

func main() {
	list, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	paths := strings.Split(strings.TrimSpace(string(list)), "\n")
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		start := cpuNs()
		for _, path := range paths {
			if _, err := cgroups.ReadFile(filepath.Split(path)); err != nil {
				log.Fatal(err)
			}
		}
		fmt.Println(cpuNs() - start)
	}
}
