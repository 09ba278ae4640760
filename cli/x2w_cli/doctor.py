"""`x2w doctor`."""

import json
import os
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from x2w_cli import options
from x2w_cli.entry import new_app
from x2w_cli.plain_text import plain
from x2w_proto.address import DEFAULT_SERVER
from x2w_proto.errors import InputError, X2WError
from x2w_proto.finding import Finding
from x2w_proto.run_folder import run_folder

app = new_app()
SERVICES_CONFIG = Path("/etc/x2w/x2w.env")


def _adopt_config(path: Path | None) -> None:
    """Its settings become the other options' defaults, as they are for the services."""
    if path or os.access(SERVICES_CONFIG, os.R_OK):
        try:
            lines = (path or SERVICES_CONFIG).read_text("utf-8-sig").splitlines()
            for name, _, value in (line.strip().partition("=") for line in lines if line.strip().startswith("X2W_")):
                os.environ.setdefault(name.strip(), " ".join(shlex.split(value)))
        except (OSError, ValueError) as error:
            raise InputError(f"cannot read {path or SERVICES_CONFIG}: {error}.") from error


@app.command(rich_help_panel="Tools")
def doctor(
    config: Annotated[
        Path | None,
        typer.Option(
            help="The services' settings.", is_eager=True, callback=_adopt_config, show_default=str(SERVICES_CONFIG)
        ),
    ] = None,
    robot: options.Robot = None,
    server: options.Servers = None,
    certs: options.Certs = None,
    picture: Annotated[Path, typer.Option(help="Of all cameras, with their names.", metavar="FILE")] = Path(
        "cameras.png"
    ),
    seconds: Annotated[
        float, typer.Option(min=0.5, max=600, callback=options.finite, help="For each measurement.")
    ] = 3.0,
    cpu: options.Cpu = None,
    flight_dir: options.FlightDir = options.DEFAULT_FLIGHT_DIR,
    record: Annotated[
        Path | None, typer.Option(help="Where recordings go.", metavar="DIR", envvar="X2W_RECORD")
    ] = None,
    devices: options.Devices = "profile",
    run_dir: options.RunDir = None,
    as_json: Annotated[bool, typer.Option("--json", help="For programs.")] = False,
) -> None:
    """Check the profile, cameras, drives, real time, certificates, server and disk. Nothing moves."""
    from x2w_controller.checkup import check_real_time
    from x2w_controller.real_time import choose_cpu
    from x2w_hw.checkup import check_cameras, check_drives, check_profile
    from x2w_hw.contact_sheet import write_contact_sheet
    from x2w_hw.profile import load_profile
    from x2w_hw.wiring import Devices, rewired
    from x2w_runtime.checkup import check_certificates, check_disk, check_server

    core, folder = choose_cpu(cpu), run_folder(run_dir)
    options.require_writable(picture)

    def check_robot() -> Iterator[Finding]:
        try:
            profile = rewired(load_profile(robot), Devices(devices), run_folder(run_dir))
        except X2WError as error:
            yield Finding("profile", False, f"{error} The cameras, drives and server were not checked.")
            return
        yield check_profile(profile)
        findings, pictures = check_cameras(profile, folder, seconds)
        yield from findings
        if pictures:
            write_contact_sheet(profile.camera_names, pictures, picture)
            yield Finding("picture", True, f"{picture}: see that each name stands over its own camera's view")
        yield check_drives(profile, folder, seconds)
        yield from (check_server(profile, address, certs, pictures) for address in server or [DEFAULT_SERVER])

    def check_all() -> Iterator[Finding]:
        yield from check_robot()
        yield check_certificates(certs)
        yield from (check_disk(place.expanduser()) for place in (flight_dir, record) if place)
        yield from check_real_time(core, seconds)

    findings = []
    for finding in check_all():
        findings.append(finding)
        if not as_json:
            detail = plain(finding.detail.replace("\n", " "))
            verdict = typer.style("ok  ", "green") if finding.passed else typer.style("FAIL", "red", bold=True)
            typer.echo(f"{verdict}  {finding.subject}: {detail}")
    if as_json:
        print(json.dumps([finding._asdict() for finding in findings], indent=2))
    if failed := [finding.subject for finding in findings if not finding.passed]:
        raise X2WError(f"{len(failed)} of {len(findings)} checks failed: {', '.join(failed)}.")
