"""What the services take. None restores a default."""

from memory.characters.types import CharacterSettings
from replies.pacing.options import Overrides


class CharacterValues(CharacterSettings, total=False):
    pacing: Overrides | None
