"""What the book shows: boards to play on here, and figures in `plots`.

The widgets are imported when first asked for, so that plotting does without them.
"""

from typing import TYPE_CHECKING

from tictac import play as board

if TYPE_CHECKING:
    from tictac.display.cabinet_widget import CabinetWidget

__all__ = ["board", "cabinet"]


def cabinet(menace: object = None, seat: str = "X") -> "CabinetWidget":
    """MENACE's matchboxes, to play and to train. Make it the last line of a cell.

    In a running notebook, every game and every reset in the widget changes the machine
    itself, which is also the widget's `menace` attribute.

    Args:
        menace: A `Menace`, the name "menace" or a path. The default is a new machine.
        seat: MENACE's seat to begin with, "X" or "O". You take the other.
    """
    from tictac.display.cabinet_widget import CabinetWidget

    return CabinetWidget(menace, seat)
