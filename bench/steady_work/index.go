// Indexes random words in four goroutines, with a seed from the clock and enough garbage to collect.
package main

import (
	"fmt"
	"math/rand"
	"sort"
	"time"
)

func index(seed int64, sizes chan<- int) {
	random := rand.New(rand.NewSource(seed))
	places := map[string][]int{}
	for i := 0; i < 60000; i++ {
		word := fmt.Sprint("word", random.Intn(20000))
		places[word] = append(places[word], i)
	}
	var words []string
	for word := range places {
		words = append(words, word)
	}
	sort.Strings(words)
	sizes <- len(words)
}

func main() {
	sizes := make(chan int)
	for i := 0; i < 4; i++ {
		go index(time.Now().UnixNano(), sizes)
	}
	fmt.Println(<-sizes + <-sizes + <-sizes + <-sizes)
}
