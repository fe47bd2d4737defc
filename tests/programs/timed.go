// As `timed steps`, in Go. Each call has a new goroutine, whose stack has to grow both on entry and inside.
package main

import (
	"os"
	"strconv"
	"time"
)

//go:noinline
func deepen(depth int) byte {
	var room [1024]byte
	if depth > 0 {
		room[depth] = deepen(depth - 1)
	}
	return room[depth/2]
}

//go:noinline
func step(length time.Duration) byte {
	end := time.Now().Add(length)
	var room [4096]byte
	room[length%4096] = deepen(16)
	for time.Now().Before(end) {
	}
	return room[length%7]
}

func main() {
	count, _ := strconv.Atoi(os.Args[1])
	usual, _ := strconv.Atoi(os.Args[2])
	done := make(chan byte)
	for number := 0; number < count; number++ {
		length := time.Duration(usual) * time.Microsecond
		if number%100 == 50 {
			length *= 200
		}
		go func() { done <- step(length) }()
		<-done
	}
}
