"""`x2w data check` and `view`."""

from x2w_cli.entry import new_app

app = new_app()
