from memory.characters.models import Character
from memory.characters.services import find_character
from memory.core.api.views import View


class CharacterBaseView(View):
    def character(self) -> Character:
        return find_character(self.access, self.kwargs["character"])
