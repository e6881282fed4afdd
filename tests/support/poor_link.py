"""A TCP relay on this computer that delays what crosses it, and can stall."""

import asyncio
import threading
import time
from contextlib import suppress


class PoorLink:
    """As on Wi-Fi, nothing is lost in a stall: it all arrives afterwards."""

    def __init__(self, address, round_trip_s=0.0):
        self.round_trip_s = round_trip_s
        self.stalled = False
        self.cut_after = None  # bytes: the first connection that brings so many to the client is closed there
        self.connections = 0
        self._target = address.split(":")
        self._ready = threading.Event()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), daemon=True)

    def __enter__(self):
        self._thread.start()
        self._ready.wait()
        return self

    def __exit__(self, *_):
        self._loop.call_soon_threadsafe(self._done.set)
        self._thread.join()

    async def _serve(self):
        self._loop, self._done = asyncio.get_running_loop(), asyncio.Event()
        server = await asyncio.start_server(self._join, "127.0.0.1", 0)
        self.address = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
        self._ready.set()
        await self._done.wait()
        server.close()

    async def _join(self, from_client, to_client):
        self.connections += 1
        with suppress(OSError, asyncio.CancelledError):
            from_robot, to_robot = await asyncio.open_connection(*self._target)
            await asyncio.gather(self._carry(from_client, to_robot), self._carry(from_robot, to_client))

    async def _carry(self, reader, writer):
        queue, carried = asyncio.Queue(), 0

        async def listen():
            with suppress(OSError):
                while data := await reader.read(4096):
                    queue.put_nowait((time.monotonic(), data))
            queue.put_nowait((time.monotonic(), b""))

        listening = asyncio.create_task(listen())
        try:
            while True:
                sent, data = await queue.get()
                await asyncio.sleep(sent + self.round_trip_s / 2 - time.monotonic())
                while self.stalled:
                    await asyncio.sleep(0.005)
                carried += len(data)
                if self.cut_after and carried > self.cut_after:
                    self.cut_after, data = None, b""
                if not data:
                    return
                writer.write(data)
        finally:
            listening.cancel()
            writer.close()
