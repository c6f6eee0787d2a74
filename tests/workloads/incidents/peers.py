"""peers.py server FLAG | client PORT | listener: a server that slows while FLAG exists, a client
whose socket has a timeout, and a server whose one client says nothing. Servers print their port."""

import os
import socket
import sys
import threading
import time


def answer(connection: socket.socket, flag: str) -> None:
    while connection.recv(1):
        time.sleep(0.2 if os.path.exists(flag) else 0.002)
        connection.send(b"x")


def serve(flag: str) -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    while True:
        threading.Thread(target=answer, args=(listener.accept()[0], flag)).start()


def ask(port: str) -> None:
    connection = socket.create_connection(("127.0.0.1", int(port)), timeout=30)
    print("ready", flush=True)
    while connection.send(b"x") and connection.recv(1):
        pass


def listen() -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    with socket.create_connection(listener.getsockname()):
        print("ready", flush=True)
        listener.accept()[0].recv(1)


if sys.argv[1] == "listener":
    listen()
else:
    (serve if sys.argv[1] == "server" else ask)(sys.argv[2])
