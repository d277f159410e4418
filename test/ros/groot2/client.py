"""A Groot2 client on libzmq, for requests that btview does not send. Frames are lists of bytes.

client.py PORT
"""

import json
import sys
from xml.etree import ElementTree

import msgpack
import zmq

PATIENCE_MS = 60_000
context = zmq.Context()


def connect(kind, port):
    socket = context.socket(kind)
    socket.rcvtimeo = PATIENCE_MS
    socket.heartbeat_ivl = 100
    socket.heartbeat_timeout = PATIENCE_MS
    socket.linger = 0
    monitor = socket.get_monitor_socket(zmq.EVENT_HANDSHAKE_SUCCEEDED)
    monitor.rcvtimeo = PATIENCE_MS
    socket.connect(f"tcp://127.0.0.1:{port}")
    monitor.recv_multipart()
    socket.disable_monitor()
    return socket


class Client:
    def __init__(self, port):
        self.port = port
        self.socket = connect(zmq.REQ, port)

    def exchange(self, frames):
        self.socket.send_multipart(frames)
        return self.socket.recv_multipart()

    def send(self, frames, times=1):
        reply = self.exchange([frame.encode() for frame in frames] * times)
        return [list(frame) for frame in reply]

    def blackboards(self, names):
        return msgpack.unpackb(self.exchange([b"\x02B1234", names.encode()])[1])

    def elements(self):
        """Every element of the tree's XML, as a strict parser reads it."""
        root = ElementTree.fromstring(self.exchange([b"\x02T1234"])[1])
        return [{"tag": element.tag, **element.attrib} for element in root.iter()]

    def subscribe(self):
        self.subscription = connect(zmq.SUB, self.port + 1)
        self.subscription.subscribe(b"")


if __name__ == "__main__":
    client = Client(int(sys.argv[1]))
    for line in sys.stdin:
        request = json.loads(line)
        value = getattr(client, request["op"])(**request["arguments"])
        print(json.dumps({"reply_to": request["id"], "value": value}))
