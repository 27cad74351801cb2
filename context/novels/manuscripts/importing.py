"""Imports a manuscript with no long transaction: it is written to a hidden scope, which one update publishes."""

from datetime import datetime, timedelta

from django.db import transaction

from context.novels.changes import drop_scope, ensure_novel, lock, new_scope, revealing_chapters
from context.novels.indexing import prepare, store_passages
from context.novels.manuscripts.reading import Manuscript, read_manuscript
from context.novels.models import Chapter, Novel
from memory import limits
from memory.access.models import Right
from memory.access.rights import Access
from memory.api.parser import too_large
from memory.errors import Problem, Reason
from memory.language.decoding import decode
from memory.prepared import update
from memory.search.models import Scope


def read_file(raw: bytes) -> Manuscript:
    if len(raw) > limits.FILE_BYTES:
        raise too_large(limits.FILE_BYTES)
    try:
        manuscript = read_manuscript(decode(raw))
    except ValueError as error:
        raise Problem.at("manuscript", str(error)) from None
    if not any(text for _, text in manuscript.chapters):
        raise Problem.at("manuscript", "It has no text.")
    if len(manuscript.chapters) > limits.CHAPTERS:
        raise Problem.at("manuscript", f"It has more than {limits.CHAPTERS:,} chapters.")
    for number, (_, text) in enumerate(manuscript.chapters, 1):
        if len(text) > limits.CHAPTER_LENGTH:
            message = f"Chapter {number} has over {limits.CHAPTER_LENGTH:,} characters. Add '# Title' lines."
            raise Problem.at("manuscript", message)
    return manuscript


def import_manuscript(access: Access, ref: str, manuscript: Manuscript, replace: bool) -> Novel:
    access.require(Right.WRITE)
    novel, _ = ensure_novel(access, ref)
    check_replaceable(novel, manuscript, replace)
    unused = hidden = new_scope(novel.workspace_id)
    try:
        for number, (title, text) in enumerate(manuscript.chapters, 1):
            chapter = Chapter(
                novel=novel,
                scope=hidden,
                ref=str(number),
                number=number,
                title=title[: limits.NAME_LENGTH],
                text=text,
            )
            passages = prepare(chapter)
            with transaction.atomic():
                chapter.save()
                store_passages(chapter, passages)
        with transaction.atomic():
            lock(novel)
            check_replaceable(novel, manuscript, replace)
            old = novel.scope
            update(
                novel, scope=hidden, front_matter=manuscript.front_matter, back_matter=manuscript.back_matter
            )
        unused = old
    finally:
        drop_scope(unused.pk)
    return novel


def check_replaceable(novel: Novel, manuscript: Manuscript, replace: bool) -> None:
    if not replace and novel.chapters.exists():
        raise Problem.at(
            "replace", "This novel has chapters. Add ?replace=true to replace them.", Reason.NOT_EMPTY
        )
    if lost := revealing_chapters(novel) - {str(n) for n in range(1, len(manuscript.chapters) + 1)}:
        raise Problem(
            Reason.IN_USE, f"A known_from names chapter '{min(lost)}', which this manuscript does not have."
        )


def sweep(now: datetime) -> None:
    """Drops what an import left behind when its process was killed."""
    hidden = Scope.objects.filter(name__startswith="novel:", novel=None)
    for pk, name in hidden.values_list("pk", "name"):
        if int(name.split(":")[1]) < (now - timedelta(hours=6)).timestamp():
            drop_scope(pk)
