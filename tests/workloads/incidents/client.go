// client PORT: sends a byte and awaits one, for ever.
package main

import (
	"fmt"
	"log"
	"net"
	"os"
)

func main() {
	connection, err := net.Dial("tcp", "127.0.0.1:"+os.Args[1])
	message := []byte{0}
	fmt.Println("ready")
	for err == nil {
		if _, err = connection.Write(message); err == nil {
			_, err = connection.Read(message)
		}
	}
	log.Fatal(err)
}
