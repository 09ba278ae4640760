"""`x2w data`: tools for LeRobot datasets."""

from x2w_cli import data_inspect
from x2w_cli.entry import new_app

app = new_app("Check, view, convert and edit LeRobot datasets.")
app.add_typer(data_inspect.app)
