"""Who knows what. This is the only statement of the rule, and it is applied before ranking."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from memory.search.columns import Columns
from memory.search.documents import scope_name


@dataclass(frozen=True)
class Viewpoint:
    """A character, talking to someone, somewhere. 0 means nobody, no group or no scene."""

    character: int
    person: int = 0
    group: int = 0
    scene: int = 0

    @property
    def scopes(self) -> set[str]:
        return {scope_name(self.character), scope_name(self.character, self.person, self.group)}


def visible(columns: Columns, viewpoint: Viewpoint) -> NDArray[np.bool_]:
    in_scene = (columns.scene == 0) | (columns.scene == viewpoint.scene)
    if viewpoint.group:
        heard = columns.group == viewpoint.group
    else:
        heard = (columns.group == 0) & (columns.person == viewpoint.person)
    known: NDArray[np.bool_] = columns.alive & in_scene & heard
    return known
