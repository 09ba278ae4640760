"""`x2w data`: tools for LeRobot datasets."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from x2w_cli import data_inspect
from x2w_cli.display import Progress
from x2w_cli.entry import new_app

if TYPE_CHECKING:
    from x2w_episodes.editing.plan import Edits

app = new_app("Check, view, convert and edit LeRobot datasets.")
app.add_typer(data_inspect.app)
Version = Literal["v2.1", "v3", "v3.0"]
Repeated = list[str] | None
LISTED_EPISODES = 10


def _option(form: str, help: str) -> Any:
    return typer.Option(metavar=form, help=help, show_default=False)


@app.command()
def convert(
    source: Annotated[str, typer.Argument(metavar="SRC", help="A dataset's folder or hub id.")],
    out: Annotated[Path, typer.Argument(metavar="OUT", help="A new folder.")],
    to: Annotated[Version, typer.Option(help="openpi reads v2.1, and current LeRobot v3.")],
) -> None:
    """Write a dataset again in another version of LeRobot's format."""
    from x2w_episodes.editing.plan import Edits

    _write([source], out, Edits(), to)


@app.command()
def edit(
    sources: Annotated[list[str], typer.Argument(metavar="SRC...", help="Folders or hub ids. Several are merged.")],
    out: Annotated[Path, typer.Option(metavar="FOLDER", help="A new folder.")],
    keep: Annotated[Repeated, _option("EPISODES", "Only these.")] = None,
    drop: Annotated[Repeated, _option("EPISODES", "Not these.")] = None,
    split: Annotated[Repeated, _option("EPISODES=FOLDER", "Put these in a dataset of their own.")] = None,
    trim: Annotated[
        Repeated, _option("EPISODES=START:END", "The frames to keep. Given twice, it makes two episodes of one.")
    ] = None,
    prompt: Annotated[Repeated, _option("EPISODES=TEXT", "One prompt for the whole episode.")] = None,
    reword: Annotated[Repeated, _option("OLD=NEW", "Replace a prompt wherever it stands.")] = None,
    outcome: Annotated[Repeated, _option("EPISODES=OUTCOME", "success, failure or unknown.")] = None,
    to: Annotated[Version | None, typer.Option(show_default="the first source's version")] = None,
) -> None:
    """Merge, split, drop, trim and relabel episodes, into a new dataset.

    EPISODES is a list such as 3,7,10-19, which may also hold all, success, failure, unknown or interrupted.
    The numbers are the source's, and count on through a second source. Each option can be repeated.
    """
    from x2w_episodes.editing.plan import Edits

    edits = Edits(keep or (), drop or (), trim or (), prompt or (), reword or (), outcome or (), split or ())
    _write(sources, out, edits, to)


def _write(names: Sequence[str], out: Path, edits: "Edits", to: Version | None) -> None:
    from x2w_episodes.editing.export import export
    from x2w_episodes.editing.plan import plan
    from x2w_episodes.journal import unsaved_journals
    from x2w_episodes.layout import V3
    from x2w_episodes.reader import Dataset

    sources = [Dataset(name) for name in names]
    version = V3 if to == "v3" else to or sources[0].info.codebase_version
    with closing(Progress()) as progress:
        written = export(
            sources, plan(sources, out, edits), version, lambda done, total: progress.update("writing", done, total)
        )
    for source in sources:
        if unsaved_journals(source.path):
            print(f"{source.path} has an unsaved episode, which was left out. The next recording there recovers it.")
    for each in written:
        print(f"{each.path}: {each.info.total_episodes} episodes, {each.info.total_frames} frames, LeRobot {version}")
        if again := each.encoded_again:
            listed = ", ".join(map(str, again[:LISTED_EPISODES])) + ", …" * (len(again) > LISTED_EPISODES)
            print(f"  video encoded again, as a cut is not on a keyframe, in {len(again)} of them: {listed}")
        elif each.info.videos():
            print("  all video copied without encoding")
        if each.carried_over:
            print(
                f"  copied unchanged, so check any numbers of episodes or tasks there: {', '.join(each.carried_over)}"
            )
