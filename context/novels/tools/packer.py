"""Fits a build's pieces into a prompt. Each has a full form, and may have a brief one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from context.compression.budget import Budget, Keep

# A piece is given in full only after everything this much less important has been given in brief.
_BRIEF_FIRST = 0.25


@dataclass
class Piece:
    section: str
    id: str
    importance: float
    full: str
    brief: str = ""
    order: float = 0
    # The most of the budget that it may take, and the end to keep. A piece without these is never cut.
    cut: tuple[float, Keep] | None = None
    # The same in the answer's layers: the path of a list, and the item to add to it.
    shown_as: Sequence[tuple[str, dict[str, Any] | str]] = ()
    text: str = field(default="", init=False)


def pack(
    pieces: Sequence[Piece],
    headings: Mapping[str, str],
    shares: Mapping[str, float],
    max_tokens: int,
    count: Callable[[str], int],
) -> str:
    """Sets each piece's `text` to what was kept of it. `headings` gives the sections' order."""
    room = max_tokens
    while True:
        _Packer(pieces, headings, Budget(room, count)).fill(shares)
        sections = (
            (heading, [p for p in pieces if p.section == name and p.text])
            for name, heading in headings.items()
        )
        prompt = "\n\n".join(
            "\n".join([heading, *(piece.text for piece in sorted(kept, key=lambda piece: piece.order))])
            for heading, kept in sections
            if kept
        )
        # A real tokenizer may count joined text higher than its parts.
        if (excess := count(prompt) - max_tokens) <= 0:
            return prompt
        room -= excess


class _Packer:
    def __init__(self, pieces: Sequence[Piece], headings: Mapping[str, str], budget: Budget) -> None:
        self.pieces, self.budget, self.total = pieces, budget, budget.left
        self.unpaid = {name: budget.count(heading) + 2 for name, heading in headings.items()}
        self.spent = dict.fromkeys(headings, 0)
        for piece in pieces:
            piece.text = ""

    def fill(self, shares: Mapping[str, float]) -> None:
        offers = [(piece.importance, piece, piece.brief or piece.full) for piece in self.pieces]
        offers += [
            (piece.importance - _BRIEF_FIRST, piece, piece.full) for piece in self.pieces if piece.brief
        ]
        offers.sort(key=lambda offer: -offer[0])
        # First within each section's share, so that none starves the rest. Then whatever is left.
        for is_last in (False, True):
            for _, piece, text in offers:
                if self.budget.left > 3 and piece.text not in (text, piece.full):
                    limit = self.total if is_last else int(self.total * shares.get(piece.section, 1))
                    self._take(piece, text, limit - self.spent[piece.section], is_last)

    def _take(self, piece: Piece, text: str, room: int, is_last: bool) -> None:
        budget, before = self.budget, self.budget.left
        refund = budget.count(piece.text) + 1 if piece.text else 0
        budget.give_back(refund)
        extra = 1 + self.unpaid[piece.section]
        if piece.cut and text == piece.full:
            share = max(int(self.total * piece.cut[0]), 32 + extra)
            most = budget.left if is_last else min(room + refund, share, budget.left)
            # A stub of the full form says less than the brief one.
            least = min(30 if piece.text else 4, budget.count(text))
            kept = (
                budget.take_shortened(text, most, extra=extra, keep=piece.cut[1])
                if most >= extra + least
                else ""
            )
        else:
            kept = text if budget.take(text, extra=extra, at_most=room + refund) else ""
        if len(kept) > len(piece.text):
            piece.text, self.unpaid[piece.section] = kept, 0
            self.spent[piece.section] += before - budget.left
        else:
            budget.give_back(before - budget.left)
