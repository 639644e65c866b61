"""A large resumable upload whose server is killed at half: `python -m benchmarks.uploads [GIGABYTES]`."""

import hashlib
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measuring import machine, peak_megabytes_of, seconds_for
from roadboard.client import tus
from roadboard.client.connection import Connection
from roadboard.limits import MIB
from roadboard_cli.demo.seed import CHALLENGES, seed
from roadboard_server.settings import Settings
from roadboard_server.startup import open_site


class Server:
    def __init__(self, data_dir: Path) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self._environment = {name: value for name, value in os.environ.items() if "ROADBOARD" not in name}
        self._environment["ROADBOARD_DATA_DIR"] = str(data_dir)
        self._environment["ROADBOARD_PROCESSES"] = "1"  # The one whose memory is read.
        self.start()

    def start(self) -> None:
        command = [sys.executable, "-m", "roadboard_cli", "serve", "--no-worker", "--port", str(self.port)]
        self._process = subprocess.Popen(
            command, env=self._environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        assert self._process.stdout is not None
        self._process.stdout.readline()

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def peak_megabytes(self) -> float:
        return peak_megabytes_of(Path(f"/proc/{self._process.pid}/status").read_text())


def copy_and_hash(source: Path, target: Path) -> None:
    """The least that any server must do."""
    digest = hashlib.sha256()
    with source.open("rb") as reader, target.open("wb") as writer:
        while block := reader.read(MIB):
            digest.update(block)
            writer.write(block)
        os.fsync(writer.fileno())
    target.unlink()


def main(gigabytes: float) -> None:
    with TemporaryDirectory() as scratch:
        folder, block, digest = Path(scratch), os.urandom(10**6), hashlib.sha256()
        with (file := folder / "file").open("wb") as writer:
            for number in range(int(1000 * gigabytes)):
                digest.update(numbered := number.to_bytes(8) + block[8:])
                writer.write(numbered)
        size, split = file.stat().st_size, f"/challenges/{CHALLENGES[0].slug}/splits/validation"
        token = seed(open_site(Settings(data_dir=folder / "site", database_url=None, storage_url=None))).token
        server = Server(folder / "site")
        connection = Connection(f"http://127.0.0.1:{server.port}", token, 60, lambda message: None)
        peaks: list[float] = []

        def kill_at_half(fraction: float) -> None:
            if fraction > 0.5 and not peaks:
                peaks.append(server.peak_megabytes())
                server.kill()
                server.start()

        try:
            results = []
            for progress in (lambda fraction: None, kill_at_half):
                upload_id = tus.begin_upload(connection, split, size, {"sha256": digest.hexdigest()})
                results.append(server.peak_megabytes())
                start = time.perf_counter()
                tus.send_rest(connection, upload_id, file, size, progress)
                results.append(time.perf_counter() - start)
                report = connection.json("POST", f"/submissions/{upload_id}/cancel")
                assert report["file"]["sha256"] == digest.hexdigest()
            peaks.append(server.peak_megabytes())
        finally:
            server.kill()
        baseline = seconds_for(copy_and_hash, file, folder / "copy")
    idle, whole, _, resumed = results
    print(f"{machine()}; {size / 1e9:g} GB")
    print(f"Local copy with SHA-256   {baseline:6.1f} s")
    print(f"Upload                    {whole:6.1f} s, {whole / baseline:.2f}x")
    print(f"With a restart at half    {resumed:6.1f} s, {resumed / baseline:.2f}x")
    peak = max(peaks)
    print(f"Server's peak memory      {idle:.0f} MB before, {peak:.0f} MB during, {peak / idle:.2f}x")


if __name__ == "__main__":
    main(float(sys.argv[1]) if len(sys.argv) > 1 else 5)
