"""The nine maps of Dennis Lentschig's thesis, "Can we use LLMs for abstraction in MDPs?" (TU Delft, 2025)."""

LAYOUTS = {
    "GridAbs-3x3-none": ".X. ... X.G",
    "GridAbs-3x3-perfect": "... .X. ..G",
    "GridAbs-3x3-partial": ".X. ... .XG",
    "GridAbs-5x5-none": "..... .X.XX X.... .X.X. ...XG",
    "GridAbs-5x5-partial": "...X. ...XX ..... XX... .X.XG",
    "GridAbs-5x5-perfect": "..... .X.X. ..X.. .X.X. ....G",
    "GridAbs-9x9-perfect": "......... ....XXX.. ..XX..XX. ..XX..X.. .X..X.... .X...X.X. .XXX..X.. ..X..X... ........G",
    "GridAbs-9x9-partial": "....X.... ....X.... ....X.... .....X.X. XXX..X.X. ...X...X. ...X..... ...X.X.XX ........G",
    "GridAbs-9x9-none": ".XX.X.... ..X.X.X.. X...X.X.. ..X.X..XX XXX..X.X. ...X...X. XX.X..... X..X.X.XX .....X..G",
}
STATE_COUNTS = (7, 8, 7, 18, 16, 20, 60, 64, 52)  # so that registering the ids need not load the maps


def layout_text(name: str) -> str:
    """The map `name`, one row a line."""
    return LAYOUTS[name].replace(" ", "\n")
