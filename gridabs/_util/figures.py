"""The figure that all pictures and charts are drawn on."""

import io

from matplotlib.figure import Figure


class Drawing(Figure):
    """A figure that shows itself in a notebook, with or without pyplot."""

    def _repr_png_(self) -> bytes:
        buffer = io.BytesIO()
        self.savefig(buffer, format="png")
        return buffer.getvalue()
