"""Letters, icons and colour emoji from fonts, as exact shapes."""

from pathlib import Path

import numpy as np
from fontTools.ttLib import TTFont, TTLibError
from PIL import Image, ImageDraw, ImageFont

from ...errors import InputError

EMOJI_SIZE = 109  # the one size of Noto's colour bitmaps


class Font:
    def __init__(self, file: Path) -> None:
        try:
            tables = TTFont(file)
        except TTLibError as error:
            raise InputError(f"{file} is not a font: {error}") from error
        self.file, self.characters, self.coloured = file, list(tables.getBestCmap()), "CBDT" in tables

    def glyph(self, size: int, rng: np.random.Generator) -> np.ndarray:
        """A random character, as (size, size, 4) RGBA. It may be blank."""
        font = ImageFont.truetype(self.file, EMOJI_SIZE if self.coloured else size * 3 // 4)
        side = 150 if self.coloured else size
        canvas, character = Image.new("RGBA", (side, side)), chr(rng.choice(self.characters))
        ImageDraw.Draw(canvas).text((side / 2, side / 2), character, "white", font, "mm", embedded_color=self.coloured)
        return np.asarray(canvas.resize((size, size), Image.Resampling.BICUBIC))
