"""`policy-server`."""

from typing import Annotated

import typer

from x2w_cli.entry import new_app, run
from x2w_proto.address import DEFAULT_SERVER, loopback_address

app = new_app()


@app.command()
def serve_policy(
    ckpt: Annotated[str, typer.Option(help='A checkpoint folder, a Hugging Face model, or "demo".')],
    listen: Annotated[
        str, typer.Option(help="On loopback. Port 0 takes a free one.", metavar="HOST:PORT")
    ] = DEFAULT_SERVER,
) -> None:
    """Serve a policy's action chunks over gRPC."""
    from x2w_policy_server.checkpoint_folder import resolve_checkpoint

    loopback_address(listen, "--listen")
    folder = resolve_checkpoint(ckpt)

    from x2w_policy_server.server import serve
    from x2w_policy_server.xr2_policy import load_policy

    serve(load_policy(str(folder)), listen, lambda address: print(f"listening on {address}", flush=True))


def main() -> None:
    run(app)


if __name__ == "__main__":
    main()
