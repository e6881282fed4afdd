"""Simulated robots with Wi-Fi, and clients that speak to them byte by byte."""

import struct
from contextlib import contextmanager, suppress
from dataclasses import replace

from websockets.frames import Opcode
from websockets.protocol import Protocol, Side

from support.running import board_with, small_table
from teeter.install.radio import Secrets
from teeter.link.opening import open_simulated_radio
from teeter_sim.board.port import take

KEY = "k" * 20
SECRETS = Secrets("teeter-test", KEY, "its own password")
BOARDS = ["picow-tb6612", "esp32-tb6612"]


@contextmanager
def on_the_air(board="picow-tb6612", network=None, kind="sim", table=None, **options):
    """A calibrated robot, held upright, whose firmware has started and never prints a traceback."""
    files = replace(SECRETS, network=network).files() | options.pop("files", {})
    with board_with(table or small_table(), kind, board, {"radio": {}}, files, **options) as simulated:
        if network:
            simulated.air.networks[network] = SECRETS.password
        simulated.run(0.6)
        yield simulated
        assert not getattr(simulated, "exceptions", None)


def join(board):
    return open_simulated_radio(board, KEY)


def request(path="/", **headers):
    lines = [f"GET {path} HTTP/1.1", "Host: 192.168.4.1"]
    lines += [f"{name.replace('_', '-')}: {value}" for name, value in headers.items()]
    return "\r\n".join([*lines, "", ""]).encode()


def upgrade(key=KEY, ticket="ticket", **headers):
    offer = ", ".join(filter(None, ["teeter", key, ticket]))
    return request(Sec_WebSocket_Key="dGhlIHNhbXBsZSBub25jZQ==", Sec_WebSocket_Protocol=offer, **headers)


def call(board, data, seconds=1.5):
    """Returns the connection, and the answer's head and body."""
    connection = board.air.dial()
    connection.send(data)
    board.run_until(lambda: connection.board_closed or b" 101 " in connection.to_client, seconds)
    head, _, body = bytes(connection.to_client).partition(b"\r\n\r\n")
    connection.to_client.clear()
    return connection, head.decode(), body


def message(kind, number, *words, flag=0):
    """A request as a client's WebSocket message, with a mask of zeros."""
    payload = struct.pack(f"<BBH{len(words)}i", kind, flag, number, *words)
    return bytes([0x82, 0x80 | len(payload)]) + bytes(4) + payload


def load_page(board, key, round_trip_s, gap_s=0):
    """As the loader does. A browser sends each pong by itself, here `gap_s` apart."""
    connection, _, start = call(board, upgrade(key, ticket=None))
    browser = Protocol(Side.CLIENT)
    browser.receive_data(start)
    while not connection.board_closed:
        board.run(round_trip_s)
        browser.receive_data(take(connection.to_client, 1 << 16))
        for pong in filter(None, browser.data_to_send()):
            with suppress(BrokenPipeError):
                connection.send(pong)
            board.run(gap_s)
    return b"".join(frame.data for frame in browser.events_received() if frame.opcode is Opcode.BINARY)
