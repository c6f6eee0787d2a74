// A small web shop and its visitors, for the tutorial and the pictures in docs/.
//
//	shop serve               prints its address, on loopback; after SIGUSR1 its search has a regression
//	shop visit ADDRESS RATE  sends it requests at a rate that rises and falls about RATE a second
package main

import (
	"compress/gzip"
	"crypto/sha512"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"math"
	"math/rand"
	"net"
	"net/http"
	"os"
	"os/signal"
	"regexp"
	"sort"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

type product struct {
	Name  string
	Price float64
	Tags  map[string]int
}

var (
	catalogue = makeCatalogue()
	regressed atomic.Bool
)

func makeCatalogue() (products []product) {
	for i := 0; i < 400; i++ {
		products = append(products, product{fmt.Sprintf("Teapot no. %d", rand.Intn(9999)),
			rand.Float64() * 100, map[string]int{"stock": i, "size": i % 7}})
	}
	return products
}

func matches(name, query string) bool {
	if regressed.Load() {
		return regexp.MustCompile(`(?i)(tea|coffee)\w* .*` + query).MatchString(name)
	}
	return strings.Contains(strings.ToLower(name), query)
}

func search(reply http.ResponseWriter, request *http.Request) {
	var found []product
	query := request.FormValue("q")
	for _, each := range catalogue {
		if matches(each.Name, query) {
			found = append(found, each)
		}
	}
	sort.Slice(found, func(a, b int) bool { return found[a].Price < found[b].Price })
	json.NewEncoder(reply).Encode(found)
}

func browse(reply http.ResponseWriter, _ *http.Request) {
	packed := gzip.NewWriter(reply)
	defer packed.Close()
	json.NewEncoder(packed).Encode(catalogue[:150])
}

func checkout(reply http.ResponseWriter, request *http.Request) {
	var basket []product
	json.NewDecoder(request.Body).Decode(&basket)
	signature := sha512.Sum512([]byte(fmt.Sprint(basket)))
	for i := 0; i < 1000; i++ {
		signature = sha512.Sum512(signature[:])
	}
	fmt.Fprintf(reply, "%x", signature)
}

func serve() {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGUSR1)
	go func() {
		<-signals
		regressed.Store(true)
	}()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(listener.Addr())
	http.HandleFunc("/search", search)
	http.HandleFunc("/browse", browse)
	http.HandleFunc("/checkout", checkout)
	log.Fatal(http.Serve(listener, nil))
}

func visit(address string, meanRate float64) {
	basket, _ := json.Marshal(catalogue[:120])
	paths := []string{"/search?q=7", "/search?q=1", "/browse", "/checkout"}
	client := http.Client{Transport: &http.Transport{}}
	start := time.Now()
	for next := start; ; time.Sleep(time.Until(next)) {
		reply, err := client.Post("http://"+address+paths[rand.Intn(len(paths))], "text/json",
			strings.NewReader(string(basket)))
		if err != nil {
			log.Fatal(err)
		}
		io.Copy(io.Discard, reply.Body)
		reply.Body.Close()
		rate := meanRate * (1 + 0.2*math.Sin(time.Since(start).Seconds()/2.3))
		next = next.Add(time.Duration(float64(time.Second) / rate))
	}
}

func main() {
	if os.Args[1] == "serve" {
		serve()
	}
	rate, err := strconv.ParseFloat(os.Args[3], 64)
	if err != nil {
		log.Fatal(err)
	}
	visit(os.Args[2], rate)
}
