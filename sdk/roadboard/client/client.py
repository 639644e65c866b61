"""The Python counterpart of `roadboard login`, `check`, `submit` and `download-truth`."""

import hashlib
import platform
import re
import sys
import tarfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import httpx

from roadboard.api import checking
from roadboard.api.arguments import StrPath, existing
from roadboard.client import tus
from roadboard.client.browser_login import token_from_browser
from roadboard.client.connection import Connection
from roadboard.client.credentials import find_login, remember
from roadboard.dataset.frame_list import FrameList
from roadboard.dataset.images import forget_images
from roadboard.dataset.truth import MANIFEST, RECORDS, Truth, require_free_for_truth
from roadboard.dataset.truth_archive import unpack_truth
from roadboard.errors import RoadboardError, SiteError
from roadboard.formats.archives import is_os_metadata
from roadboard.submission.reader import Receipt
from roadboard.tracks.registry import track_named
from roadboard.util.parallel import Progress, no_progress, stage
from roadboard.util.paths import entries_under, scratch_for
from roadboard.util.saving import save_download

Report = dict[str, Any]
"""A submission as the API describes it."""

_SPLIT = re.compile(
    r"(?:(?P<site>.+)/challenges/)?(?P<slug>[\w-]+)/(?P<split>[\w-]+)(?:/submit)?/?", re.ASCII
)
_POLL_SECONDS = 0.7


def split_address(text: str) -> tuple[str | None, str]:
    """The site, if it is named, and the API's path, from `CHALLENGE/SPLIT` or a leaderboard's address."""
    if match := _SPLIT.fullmatch(text.strip().partition("?")[0]):
        return match["site"], f"/challenges/{match['slug']}/splits/{match['split']}"
    raise RoadboardError(f'"{text}" is neither CHALLENGE/SPLIT nor the address of a leaderboard.')


@dataclass(frozen=True)
class UploadPlan:
    """A checked file, and what submitting it would do."""

    split: str
    file: Path
    size: int
    sha256: str
    details: dict[str, Any]
    receipt: Receipt
    preview: dict[str, Any] | None
    """The API's: `team`, `quota`, `replaces` and more. None if the split has closed since `unfinished`."""
    unfinished: dict[str, Any] | None
    """An earlier upload of this file, which goes on from its `offset`."""

    @property
    def repeats(self) -> dict[str, Any] | None:
        """The entry that has this file already, so that submitting it makes none and uses no slot."""
        return self.preview["same_file"] if self.preview and self.preview.get("is_repeat") else None


class Client:
    """Talks to a Roadboard site, as `roadboard login`, `check`, `submit` and `download-truth` do.

    Every method raises `SiteError` if the site refuses or cannot be reached. A `split` is
    `CHALLENGE/SPLIT`, or the address of its leaderboard.

    Args:
        url: The site's address. By default `ROADBOARD_URL`, or that of the last login.
        token: An API token. By default `ROADBOARD_TOKEN`, or the one that a login stored for the site.
        patience: For how many seconds of network trouble an upload or a wait keeps trying.
        on_trouble: Called with a sentence when it has to try again.

    Raises:
        RoadboardError: No site is given or remembered.

    Example:
        >>> with roadboard.Client() as client:
        ...     report = client.submit("pvps/test", "mine.binproto", method="Mine", wait=True)
        >>> print(report["state"], report["metrics"])
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        patience: float = 600,
        on_trouble: Callable[[str], None] = lambda message: None,
    ) -> None:
        self.url, stored_token = find_login(url)
        self._connection = Connection(self.url, token or stored_token, patience, on_trouble)

    @classmethod
    def login(
        cls,
        url: str,
        email: str = "",
        password: str = "",
        *,
        token: str | None = None,
        show_code: Callable[[str], None] | None = None,
    ) -> Self:
        """Signs in, stores a token for later clients and commands, and returns a client.

        Args:
            url: The site's address.
            email: The account's e-mail address.
            password: Its password, which is not stored.
            token: An API token, in place of those two.
            show_code: Logs in from a browser instead, on any machine. It is called with a sentence that
                names the page and the code to enter there. `print` will do.

        Raises:
            SiteError: The password or the token is wrong, or the code was not entered within 15 minutes.

        Example:
            >>> client = roadboard.Client.login("https://board.example.org", "me@example.org", getpass())
        """
        if token is None:
            with cls(url) as stranger:
                stranger._connection.http.headers.pop("Authorization", None)
                name = f"roadboard login on {platform.node()[:80]}"
                if show_code:
                    token = token_from_browser(stranger._connection, name, show_code)
                else:
                    body = {"email": email, "password": password, "name": name}
                    token = stranger._connection.json("POST", "/tokens", json=body)["token"]
        if not token:
            raise RoadboardError("The token is empty.")
        client = cls(url, token)
        client.account()
        remember(client.url, token)
        return client

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._connection.http.close()

    def request(self, method: str, path: str, json: object = None) -> Any:
        """Calls any route of the JSON API.

        Args:
            method: The HTTP method.
            path: The route, without `/api/v1`.
            json: The request's body.

        Returns:
            The parsed JSON, the bytes of any other answer, or None for an empty one.

        Example:
            >>> client.request("GET", "/challenges/pvps/splits/test/leaderboard")["entries"]
        """
        response = self._connection.request(method, path, json=json)
        is_json = response.headers.get("content-type") == "application/json"
        return (response.json() if is_json else response.content) if response.content else None

    def account(self) -> dict[str, Any]:
        """Returns the signed-in account, with its `email`.

        Raises:
            SiteError: The site cannot be reached, or does not accept the token.
        """
        return dict(self._connection.json("GET", "/account"))

    def quota(self, split: str) -> dict[str, Any]:
        """Returns your team's quota on a split. `remaining` is the submissions left, or None if unlimited.

        Args:
            split: `CHALLENGE/SPLIT`, or the address of its leaderboard.

        Raises:
            SiteError: There is no such split, or you are not signed in.

        Example:
            >>> client.quota("pvps/test")["remaining"]
            3
        """
        return dict(self._connection.json("GET", f"{self._path(split)}/quota"))

    def frame_list(self, split: str) -> FrameList:
        """Returns a split's frame list, whose `frames` are the names and sizes of the images to predict.

        Args:
            split: `CHALLENGE/SPLIT`, or the address of its leaderboard.

        Raises:
            SiteError: There is no such split.

        Example:
            >>> frames = client.frame_list("pvps/test").frames
        """
        return FrameList.from_json(
            self._connection.request("GET", f"{self._path(split)}/frames").content, self.url
        )

    def check(
        self,
        split: str,
        submission: StrPath,
        *,
        resize: bool = False,
        jobs: int | None = None,
        progress: Progress = no_progress,
    ) -> Receipt:
        """Validates a submission on this machine, as the site would. It uploads nothing and needs no account.

        Args:
            split: `CHALLENGE/SPLIT`, or the address of its leaderboard.
            submission: A file, a folder, or a tar, tar.gz or zip.
            resize: The score maps cover the whole frame at another size, as for `roadboard.score`.
            jobs: The number of threads. By default one per core, up to 4.
            progress: Called with the fraction done, from 0 to 1.

        Raises:
            InvalidSubmission: The submission is not valid.

        Example:
            >>> print(client.check("pvps/test", "mine.binproto").warnings)
        """
        return checking.check(self.frame_list(split), submission, resize=resize, jobs=jobs, progress=progress)

    @contextmanager
    def plan(
        self,
        split: str,
        submission: StrPath,
        *,
        resize: bool = False,
        jobs: int | None = None,
        progress: Progress = no_progress,
        **details: Any,
    ) -> Iterator[UploadPlan]:
        """Validates a submission and asks the site what submitting it would do, without uploading it.

        Use it in a `with` block, since a folder is packed into a temporary tar file.

        Args:
            split: `CHALLENGE/SPLIT`, or the address of its leaderboard.
            submission: A file, a folder, or a tar, tar.gz or zip.
            resize: The score maps cover the whole frame at another size, as for `roadboard.score`.
            jobs: The number of threads. By default one per core, up to 4.
            progress: Called with the fraction done, from 0 to 1.
            **details: What the API takes, such as `method`, `visibility`, `description` and `link`.

        Raises:
            InvalidSubmission: The submission is not valid.
            SiteError: The site would refuse it, for example since the quota is used up.

        Example:
            >>> with client.plan("pvps/test", "mine.binproto", method="Mine") as plan:
            ...     if not plan.preview["replaces"]:
            ...         client.upload(plan)
        """
        path, details = self._path(split), {key: value for key, value in details.items() if value is not None}
        self.quota(split)  # A wrong name or token should not take a long check to show.
        frames = self.frame_list(split)
        if resize:
            track_named(frames.track).require_can_resize()  # Before a folder is copied.
            details["resize"] = True
        with _as_one_file(existing(submission)) as file:
            receipt = checking.check(frames, file, resize=resize, jobs=jobs, progress=stage(progress, 0, 0.9))
            with file.open("rb") as source:
                sha256, size = hashlib.file_digest(source, "sha256").hexdigest(), file.stat().st_size
            unfinished = tus.unfinished_upload(self._connection, path, sha256)
            earlier = (
                {key: value for key, value in unfinished["details"].items() if value is not None}
                if unfinished
                else {}
            )
            details = earlier | details
            claims = {"method_in_file": receipt.info.method, "account_in_file": receipt.info.account}
            asked = {"details": details, "size": 0 if unfinished else size, "sha256": sha256, **claims}
            try:
                preview = self._connection.json("POST", f"{path}/preview", json=asked)
            except SiteError as error:
                if not (unfinished and error.status == httpx.codes.CONFLICT):
                    raise
                preview = None  # It may still be in its grace period.
            yield UploadPlan(split, file, size, sha256, details, receipt, preview, unfinished)

    def upload(self, plan: UploadPlan, *, progress: Progress = no_progress) -> str:
        """Uploads a planned submission. An earlier upload of the file that was cut off goes on.

        Args:
            plan: From `plan`, whose `with` block must still be open.
            progress: Called with the fraction sent, from 0 to 1.

        Returns:
            The id of the queued submission, or of the team's earlier one with the same file.

        Raises:
            SiteError: The site refuses the upload, or stays out of reach.

        Example:
            >>> with client.plan("pvps/test", "predictions.tar.gz") as plan:
            ...     submission_id = client.upload(plan)
        """
        if plan.repeats and plan.repeats["method"]:  # One without a name may need this upload's.
            return str(plan.repeats["id"])
        if plan.unfinished:
            upload_id: str = plan.unfinished["id"]
            if plan.unfinished["offset"] < plan.size:
                self.request("POST", f"/uploads/{upload_id}/amend", {"details": plan.details})
        else:
            values = {**plan.details, "sha256": plan.sha256, "filename": ascii(plan.file.name)[1:-1]}
            upload_id = tus.begin_upload(self._connection, self._path(plan.split), plan.size, values)
        tus.send_rest(self._connection, upload_id, plan.file, plan.size, progress)
        return str(self.report(upload_id)["id"])

    def wait(self, submission_id: str, on_report: Callable[[Report], None] = lambda report: None) -> Report:
        """Waits until a submission's `state` is `scored`, `failed` or `cancelled`, and returns its report.

        Args:
            submission_id: From `upload`, or a report's `id`.
            on_report: Called with each report while the submission is queued or running.

        Raises:
            SiteError: As for `report`. A submission that fails raises nothing.

        Example:
            >>> client.wait(submission_id)["state"]
            'scored'
        """
        while (report := self.report(submission_id))["state"] in ("queued", "running"):
            on_report(report)
            time.sleep(_POLL_SECONDS)
        return report

    def report(self, submission_id: str) -> Report:
        """Returns a submission as the API describes it now, with its `state`, `metrics` and `error`.

        Args:
            submission_id: From `upload`, or a report's `id`.

        Raises:
            SiteError: You may see no such submission, or the site stays out of reach.
        """
        return dict(
            self._connection.with_retries(
                lambda: self._connection.json("GET", f"/submissions/{submission_id}")
            )
        )

    def submit(
        self, split: str, submission: StrPath, *, resize: bool = False, wait: bool = False, **details: Any
    ) -> Report:
        """Validates a submission, uploads it, and returns its report.

        If the team has sent the file already, the report is that entry's, unchanged, and `is_repeat` is true.

        Args:
            split: `CHALLENGE/SPLIT`, or the address of its leaderboard.
            submission: A file, a folder, or a tar, tar.gz or zip.
            resize: The score maps cover the whole frame at another size, as for `roadboard.score`.
            wait: Return only when it is scored, has failed or was cancelled.
            **details: What the API takes, such as `method`, `visibility`, `description` and `link`.

        Raises:
            InvalidSubmission: The submission is not valid. Nothing was uploaded.
            SiteError: The site refused it, for example since the quota is used up.

        Example:
            >>> client.submit("pvps/test", "mine.binproto", visibility="private", wait=True)["metrics"]
        """
        with self.plan(split, submission, resize=resize, **details) as plan:
            submission_id = self.upload(plan)
        report = self.wait(submission_id) if wait else self.report(submission_id)
        return report | {"is_repeat": plan.repeats is not None}

    def download_truth(self, split: str, out: StrPath) -> Truth:
        """Downloads a split's prepared ground truth, and returns it for `roadboard.score`.

        Args:
            split: `CHALLENGE/SPLIT`, or the address of its leaderboard.
            out: The folder to write. It must be new, empty, or earlier prepared ground truth.

        Raises:
            SiteError: The organizers do not offer it.
            InvalidLabels: `out` holds something else, or the download is damaged.

        Example:
            >>> truth = client.download_truth("pvps/validation", "prepared")
        """
        out = Path(out)
        require_free_for_truth(out)
        with scratch_for(out) as scratch:
            archive = self._save(f"{self._path(split)}/truth", Path(scratch, "archive"))
            unpack_truth(archive, scratch, sys.maxsize).verify()
            out.mkdir(exist_ok=True)
            forget_images(out)
            for name in (RECORDS, MANIFEST):
                Path(scratch, name).replace(out / name)
        return Truth(out)

    def download(self, submission_id: str, out: StrPath = ".") -> Path:
        """Downloads a file that your team has submitted or, for an organizer, any, and returns its path.

        Args:
            submission_id: From `upload`, or a report's `id`.
            out: A new file, or a folder to put the file in.

        Raises:
            SiteError: The file is not yours, or the site no longer keeps it.
            RoadboardError: The file exists already.

        Example:
            >>> client.download(report["id"], "mine.binproto")
        """
        if not re.fullmatch(r"[\w-]+", submission_id, re.ASCII):
            raise RoadboardError(f'"{submission_id}" is not the id of a submission.')
        return self._save(f"/submissions/{submission_id}/file", Path(out))

    def download_sample(self, split: str, out: StrPath = ".") -> Path:
        """Downloads a valid submission that was made without labels, and returns its path.

        Args:
            split: `CHALLENGE/SPLIT`, or the address of its leaderboard.
            out: A new file, or a folder to put the file in. The file is a tar.gz archive.

        Raises:
            SiteError: The split has no sample.
            RoadboardError: The file exists already.

        Example:
            >>> client.download_sample("pvps/test", "sample.tar.gz")
        """
        return self._save(f"{self._path(split)}/sample", Path(out))

    def download_finalists(self, split: str, out: StrPath = ".") -> Path:
        """Downloads a tar of each team's final submission, for an organizer, and returns its path.

        Args:
            split: `CHALLENGE/SPLIT`, or the address of its leaderboard.
            out: A new file, or a folder to put the file in.

        Raises:
            SiteError: You are no organizer, or no team has a final submission.
            RoadboardError: The file exists already.

        Example:
            >>> client.download_finalists("pvps/test", "finalists.tar")
        """
        return self._save(f"{self._path(split)}/finalists.tar", Path(out))

    def _save(self, path: str, out: Path) -> Path:
        try:
            with self._connection.http.stream("GET", path) as response:
                disposition = self._connection.checked(response).headers.get("Content-Disposition", "")
                name = re.search(r'filename="(\w[\w.-]*)"', disposition, re.ASCII)
                return save_download(response.iter_bytes(), out, name[1] if name else "download")
        except httpx.TransportError as error:
            raise self._connection.unreachable(error) from None

    def _path(self, split: str) -> str:
        site, path = split_address(split)
        if site and find_login(site)[0] != self.url:
            raise RoadboardError(f"{split} is not on this client's site, {self.url}.")
        return path


@contextmanager
def _as_one_file(submission: Path) -> Iterator[Path]:
    if not submission.is_dir():
        yield submission
        return
    with TemporaryDirectory(prefix="roadboard-submit-") as scratch:
        file = Path(scratch, f"{submission.resolve().name}.tar")
        with tarfile.open(file, "w", dereference=True) as archive:
            for path in sorted(entries_under(submission)):
                name = path.relative_to(submission).as_posix()
                if path.is_file() and not is_os_metadata(name):
                    archive.add(path, f"{submission.resolve().name}/{name}")
        yield file
