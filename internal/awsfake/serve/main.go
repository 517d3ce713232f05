// Command serve runs the AWS double on a loopback address, and prints its URL.
// Plain HTTP fills it: PUT /bucket, then PUT /bucket/key.
package main

import (
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/restack/restack/internal/awsfake"
)

func main() {
	opts := awsfake.Options{NoLog: true}
	listen := flag.String("listen", "127.0.0.1:0", "loopback `address` to listen on")
	flag.DurationVar(&opts.OperationTime, "operation-time", time.Second, "how long a stack operation takes")
	flag.DurationVar(&opts.Latency, "latency", 0, "delay of every call")
	flag.Uint64Var(&opts.Seed, "seed", 0, "seed for ids")
	flag.Parse()
	if err := serve(*listen, opts); err != nil {
		fmt.Fprintln(os.Stderr, "serve:", err)
		os.Exit(1)
	}
}

func serve(address string, opts awsfake.Options) error {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return err
	}
	if host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return fmt.Errorf("%s is not a loopback address", address)
	}
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	fmt.Printf("http://%s\n", listener.Addr())
	server := &http.Server{Handler: awsfake.New(opts), ReadHeaderTimeout: time.Minute}
	return server.Serve(listener)
}
