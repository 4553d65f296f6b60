"""A TCP relay on loopback that can be cut, as a network is: silently."""

import asyncio
import threading
from contextlib import suppress


class Proxy:
    def __init__(self, port, target):
        self._target = target
        # Bytes that have met a cut.
        self.held = 0
        self._loop = asyncio.new_event_loop()
        self._whole, self._links = asyncio.Event(), set()
        self._whole.set()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._server = self._call(asyncio.start_server(self._serve, "127.0.0.1", port))

    def cut(self):
        self._loop.call_soon_threadsafe(self._whole.clear)

    def mend(self, reset=False):
        """With `reset`, what was held is lost with its connections. Otherwise it arrives late."""

        async def mend():
            for writer in list(self._links) if reset else ():
                writer.transport.abort()
            self._whole.set()

        self._call(mend())

    def close(self):
        self._loop.call_soon_threadsafe(self._server.close)
        self.mend(reset=True)
        self._call(asyncio.sleep(0.1))
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _call(self, job):
        return asyncio.run_coroutine_threadsafe(job, self._loop).result()

    async def _serve(self, reader, writer):
        with suppress(OSError):
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._target)
            self._links |= {writer, far_writer}
            await asyncio.gather(self._relay(reader, far_writer), self._relay(far_reader, writer))
            self._links -= {writer, far_writer}
        writer.close()

    async def _relay(self, reader, writer):
        with suppress(OSError):
            while data := await reader.read(2**16):
                self.held += len(data) * (not self._whole.is_set())
                await self._whole.wait()
                if writer.is_closing():
                    break
                writer.write(data)
                await writer.drain()
        await self._whole.wait()
        writer.close()
