"""The colours of a map's cells, and images made of them."""

import io
from typing import TypeAlias

import numpy as np
import numpy.typing as npt

Colours: TypeAlias = npt.NDArray[np.uint8]  # [..., 3]

GROUND = np.array([(244, 244, 241), (58, 63, 74), (46, 160, 97), (126, 87, 60)], np.uint8)  # by Cell
AGENT = (31, 111, 235)


def enlarged(colours: Colours, pixels: int) -> Colours:
    """The cells as squares, about `pixels` along the longer side, with lines between them where there is room."""
    size = pixels // max(colours.shape[:2])
    size = min(max(size - size % 2, 1), 64)  # even, as video encoders need
    image = colours.repeat(size, axis=0).repeat(size, axis=1)
    if size >= 8:
        for line in (image[::size], image[:, ::size]):
            line -= line // 8
    return image


def png(image: Colours) -> bytes:
    """`image` as a PNG file."""
    from matplotlib.image import imsave

    buffer = io.BytesIO()
    imsave(buffer, image, format="png")
    return buffer.getvalue()
