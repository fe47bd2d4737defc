package main

//go:noinline
func hot(x uint64) uint64 {
	for i := 0; i < 1000000; i++ {
		x = (x^x>>7)*0x9e3779b97f4a7c15 + 1
	}
	return x
}

//go:noinline
func work() (x uint64) {
	for i := 0; i < 300; i++ {
		x = hot(x)
	}
	return x
}

func main() {
	println(work())
}
