"""`x2w mapping`: from a robot's profile to a mapping for someone else's policy."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from x2w_cli import options
from x2w_cli.entry import new_app
from x2w_proto.errors import InputError

app = new_app()


@app.command(rich_help_panel="Tools")
def mapping(
    out: Annotated[Path, typer.Option(help="The TOML file to write.", metavar="FILE")],
    robot: options.Robot = None,
) -> None:
    """Draft the file that names this robot's cameras and joints for an openpi, LeRobot or Python policy."""
    from x2w_hw.profile import load_profile
    from x2w_policy_server.backends.draft import draft_mapping

    profile = load_profile(robot)
    options.require_writable(out)
    if out.exists():
        raise InputError(f"{out} exists. Choose another file, or remove it first.")
    out.write_text(draft_mapping(profile.name, profile.layout, profile.camera_names), encoding="utf-8")
    print(f'{out}: drafted for "{profile.name}". Edit it to match the policy, then run:')
    print(f"policy-server --ckpt POLICY --mapping {shlex.quote(str(out))}")
