"""One labelled picture from all cameras, on which a swapped pair shows."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import PIL.Image
from PIL import ImageDraw, ImageOps

from x2w_proto.arrays import Image
from x2w_proto.errors import InputError

TILE, LABEL_HEIGHT, COLUMNS = (480, 360), 40, 3


def write_contact_sheet(names: Sequence[str], pictures: Mapping[str, Image], path: Path) -> None:
    width, height = TILE[0], TILE[1] + LABEL_HEIGHT
    sheet = PIL.Image.new("RGB", (width * min(len(names), COLUMNS), height * -(-len(names) // COLUMNS)), "black")
    for place, name in enumerate(names):
        left, top = width * (place % COLUMNS), height * (place // COLUMNS)
        if name in pictures:
            sheet.paste(
                ImageOps.pad(PIL.Image.fromarray(pictures[name]), (width - 8, TILE[1])), (left + 4, top + LABEL_HEIGHT)
            )
        label, colour = (name, "white") if name in pictures else (f"{name}: no picture", "red")
        ImageDraw.Draw(sheet).text((left + width / 2, top + LABEL_HEIGHT / 2), label, colour, anchor="mm", font_size=26)
    try:
        sheet.save(path)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot write the picture {path}: {error}. Choose a .png or .jpg file.") from error
