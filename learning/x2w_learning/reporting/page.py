"""One HTML page that holds its own plots and clips, and has no script."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

from x2w_learning.reporting import clips, plots
from x2w_learning.reporting.activity import LEAD_FRAMES
from x2w_learning.reporting.findings import Findings, OnProgress, Reader
from x2w_learning.reporting.markup import MAX_NAME_LENGTH, Content, data_url, legible, table, tag
from x2w_learning.reporting.progress_bins import BINS, SHORTEST_FRAMES, SMOOTHING_BINS
from x2w_learning.reporting.success import Score
from x2w_learning.reporting.survey import SubtaskFrames, Survey
from x2w_proto.errors import InputError, X2WError

STYLE_SHEET = Path(__file__).with_name("page.css")
FETCH_NOTHING = "default-src 'none'; img-src data:; media-src data:; style-src 'unsafe-inline'"


def write_page(
    sources: Sequence[Path], out: Path, robot: Path | None = None, on_progress: OnProgress = lambda *_: None
) -> None:
    """`sources` is one folder of `x2w dagger`, or datasets that are each a round."""
    page = render(Reader(robot, on_progress).read(sources), on_progress)
    try:
        out.write_text(page, "utf-8")
    except OSError as error:
        raise X2WError(f"cannot write the page {out}: {error.strerror}.") from error


def render(findings: Findings, on_progress: OnProgress) -> str:
    style = tag("style")
    style.text = STYLE_SHEET.read_text("utf-8")
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", **{"http-equiv": "Content-Security-Policy", "content": FETCH_NOTHING}),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("link", rel="icon", href="data:,"),
        tag("title", findings.title),
        style,
    )
    recorded = {each.number: each.corrections for each in findings.rounds if each.corrections}
    labelled = {number: each for number, each in recorded.items() if each.has_labels and each.burden.episodes}
    body = tag("body", tag("h1", findings.title))
    if findings.provenance:
        body.append(tag("p", findings.provenance, class_="provenance"))
    sections = {"Success": _success(findings), "Takeovers": _takeovers(recorded, labelled)}
    if any(survey.burden.takeovers for survey in labelled.values()):
        sections["Where in the task"] = _places(findings.subtasks, labelled)
        sections["Body parts corrected"] = _body_parts(labelled, findings.robot)
    sections["Failures"] = _failures(findings.excerpts(), on_progress)
    body.extend([tag("section", tag("h2", title), *contents) for title, contents in sections.items()])
    return "<!doctype html>\n" + tostring(tag("html", head, body, lang="en"), "unicode", method="html") + "\n"


def _success(findings: Findings) -> Iterator[Element]:
    rounds = findings.rounds
    kinds = list(dict.fromkeys(kind for each in rounds for kind, scores in each.scores.items() if scores.whole.trials))
    if kinds:
        yield tag("p", f"{findings.scoring} Ranges are 95% Wilson intervals.")
        yield _picture(plots.success_plot(rounds), "Success by round")
    else:
        yield tag("p", "No episode has an outcome yet.")
    if rounds:
        rows = (
            [str(each.number), *(_score(each.scores[kind].whole) for kind in kinds), *each.facts.values()]
            for each in rounds
        )
        yield table("By round", ["Round", *kinds, *rounds[0].facts], rows)
    for kind in kinds if len(findings.subtasks) > 1 else ():
        scored = {f"Round {each.number}": each.scores[kind].subtasks for each in rounds if each.scores[kind].subtasks}
        rows = (
            [legible(name, MAX_NAME_LENGTH), *(_score(scores.get(name, Score())) for scores in scored.values())]
            for name in findings.subtasks
        )
        yield table(f"{kind}, by sub-task, of the episodes that reached it", ["Sub-task", *scored], rows)


def _score(score: Score) -> Content:
    if not score.trials:
        return ""
    low, high = score.interval
    detail = f"{score.successes}/{score.trials}, {100 * low:.0f}–{high:.0%}"
    return tag("span", tag("b", f"{score.rate:.1%}"), " ", tag("small", detail))


def _takeovers(recorded: Mapping[int, Survey], labelled: Mapping[int, Survey]) -> Iterator[Element]:
    if unlabelled := [str(number) for number, survey in recorded.items() if not survey.has_labels]:
        yield tag("p", f"The dataset of round {', '.join(unlabelled)} does not say who was in control.")
    elif not labelled:
        yield tag("p", "No corrections have been recorded yet.")
    if not labelled:
        return
    burdens = {number: survey.burden for number, survey in labelled.items()}
    if len(burdens) > 1 and any(burden.takeovers for burden in burdens.values()):
        yield _picture(plots.burden_plot(burdens), "Takeovers by round")
    headings = ["Round", "Episodes", "Takeovers", "Per episode", "Mean duration", "Longest", "Time per episode"]
    rows = (
        [
            str(number),
            str(each.episodes),
            str(each.takeovers),
            f"{each.takeovers_per_episode:.2f}",
            f"{each.seconds_per_takeover:.1f} s" if each.takeovers else "",
            f"{each.longest_frames / each.fps:.1f} s" if each.takeovers else "",
            f"{each.seconds_per_episode:.2f} s",
            f"{each.share_of_frames:.1%}",
        ]
        for number, each in burdens.items()
    )
    yield table("In the episodes that each round recorded", [*headings, "Share of frames"], rows)


def _places(subtasks: Sequence[str], surveys: Mapping[int, Survey]) -> Iterator[Element]:
    yield tag(
        "p",
        f"As in I3L, each episode is cut into {BINS} bins, takeovers of under {SHORTEST_FRAMES} frames are left out, "
        f"and the curve is smoothed over {SMOOTHING_BINS} bins.",
    )
    yield _picture(plots.progress_plot(surveys), "Takeovers by progress through the episode")
    if len(subtasks) > 1:
        rows = (
            [legible(name, MAX_NAME_LENGTH), *(_taken(survey.subtasks.get(name)) for survey in surveys.values())]
            for name in subtasks
        )
        yield table("Share of each sub-task's frames", ["Sub-task", *(f"Round {n}" for n in surveys)], rows)


def _taken(subtask: SubtaskFrames | None) -> Content:
    return _share(subtask.taken / subtask.frames) if subtask else ""


def _body_parts(surveys: Mapping[int, Survey], robot: str) -> Iterator[Element]:
    if unfit := [str(number) for number, survey in surveys.items() if survey.activity is None]:
        yield tag("p", f"Round {', '.join(unfit)} is not of the stand-in. Give its robot's profile with --robot.")
    votes = {f"Round {number}": survey.votes for number, survey in surveys.items() if survey.activity}
    parts = next((survey.activity.parts for survey in surveys.values() if survey.activity), [])
    if parts:
        yield tag(
            "p",
            f'By I3L\'s activity rule, on the groups of the profile "{robot}". A part gets one vote from each takeover '
            "in which it was active for three frames on end, against the present target or that of "
            f"{LEAD_FRAMES} frames later. A gripper counts with its arm.",
        )
        rows = (
            [part, *(_share(each[part] / max(each.total(), 1), str(each[part])) for each in votes.values())]
            for part in parts
        )
        yield table("Share of the votes, and their number", ["Part", *votes], rows)


def _share(share: float, detail: str = "") -> Content:
    bar = tag("span", class_="bar", style=f"--share: {share:.1%}")
    return tag("span", bar, tag("b", f"{share:.0%}"), " ", tag("small", detail))


def _failures(excerpts: Sequence[clips.Excerpt], on_progress: OnProgress) -> Iterator[Element]:
    if not excerpts:
        yield tag("p", "No failure or takeover was recorded with video.")
        return
    yield tag(
        "p",
        f"Up to {clips.MAX_CLIPS} clips: the last {clips.FAILURE_S} s of failed episodes, and then first takeovers. "
        "An orange bar shows that the operator has control.",
    )
    figures = []
    for done, excerpt in enumerate(excerpts, 1):
        try:
            source = data_url(clips.MEDIA_TYPE, clips.encode(excerpt))
            shown = tag("video", src=source, controls="", muted="", playsinline="")
        except InputError as error:  # the figures need no video, so the page is still worth having
            shown = tag("p", f"No clip: {error}", class_="missing")
        figures.append(tag("figure", shown, tag("figcaption", excerpt.caption)))
        on_progress("encoding clips", done, len(excerpts))
    yield tag("div", *figures, class_="clips")


def _picture(svg: bytes, description: str) -> Element:
    return tag("img", src=data_url("image/svg+xml", svg), alt=description)
