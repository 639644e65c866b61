"""What the demo needs to know of each track."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from roadboard.submission.visibility import Visibility

COVER_FILE = "cover.png"


class MadeUpMethod(Protocol):
    @property
    def name(self) -> str: ...

    def write(self, split: str, path: Path) -> None: ...


@dataclass(frozen=True)
class DemoEntry:
    team: str
    method: MadeUpMethod
    visibility: Visibility = Visibility.PUBLIC
    uses_video: bool = True


@dataclass(frozen=True)
class DemoChallenge:
    slug: str
    title: str
    summary: str
    task: str
    scoring: str
    """Markdown, with a formula."""
    cover: Callable[[], bytes]
    import_format: str
    splits: Mapping[str, str]
    """Each one's further lines in the challenge file. The last is the one that the demo points at."""
    write_labels: Callable[[str, Path], None]
    write_images: Callable[[str, Path], None]
    entries: Sequence[DemoEntry]
    sample: MadeUpMethod
    more_toml: str = ""

    def toml(self) -> str:
        description = (
            f"A demonstration of {self.task}. **Everything here is synthetic:** a program drew the scenes, "
            "and each submission is the ground truth with made-up mistakes. "
            "The scores are real results for those files.\n\n"
        )
        head = (
            f'slug = "{self.slug}"\ntitle = "{self.title}"\nsummary = "{self.summary}"\n'
            f'cover = "{COVER_FILE}"\n'
            f"description = '''{description}{self.scoring}'''"
        )
        splits = [
            f'[splits.{name}]\ntruth = "prepared/{name}"\nshow_images = true\n{lines}'
            for name, lines in self.splits.items()
        ]
        return "\n\n".join([head, *splits, self.more_toml])
