// Goroutines, channels, garbage collection, preemption by signal and recovered nil dereferences.
// The argument is the number of jobs.
package main

import (
	"fmt"
	"os"
	"sort"
	"strconv"
)

type node struct {
	left, right *node
	key         int
}

func insert(root *node, key int) *node {
	switch {
	case root == nil:
		return &node{key: key}
	case key < root.key:
		root.left = insert(root.left, key)
	default:
		root.right = insert(root.right, key)
	}
	return root
}

// leftDepth walks off the tree's left edge on purpose.
func leftDepth(root *node) (depth int) {
	defer func() { _ = recover() }()
	for ; ; depth++ {
		root = root.left
	}
}

func job(seed int) int {
	var root *node
	keys := make([]int, 10000)
	for i := range keys {
		seed = (seed*48271 + 1) % 2147483647
		keys[i] = seed
		root = insert(root, seed)
	}
	sort.Ints(keys)
	return keys[100] + leftDepth(root)
}

func main() {
	jobs, err := strconv.Atoi(os.Args[1])
	if err != nil {
		panic(err)
	}
	results := make(chan int)
	for i := 0; i < jobs; i++ {
		go func(seed int) { results <- job(seed) }(i)
	}
	sum := 0
	for i := 0; i < jobs; i++ {
		sum += <-results
	}
	fmt.Println(sum)
}
