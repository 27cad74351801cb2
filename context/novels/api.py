"""Novels and their parts."""

from typing import Any

from django.db import transaction
from rest_framework.request import Request
from rest_framework.response import Response

from context.novels import changes, shapes
from context.novels.manuscripts.importing import import_manuscript, read_file
from context.novels.models import Novel
from context.novels.story import Story
from memory import limits
from memory.access.models import Right
from memory.api.fields import PageQuery, Shape
from memory.api.views import View, list_of, operation, render
from memory.errors import Problem, Reason
from memory.refs import new_ref

_CHAPTER = {"title": "The Lamp", "text": "The lamp had gone out in the night."}


class _OfNovel(View):
    def novel(self) -> Novel:
        return changes.find_novel(self.access, self.kwargs["novel"])

    def whole(self, shape: type[Shape], *kept: str) -> dict[str, Any]:
        """The body, with null for what it leaves out."""
        return {name: None for name in shape._declared_fields if name not in kept} | self.body

    def saved(self, output: type[Shape] | Any, thing: Any, created: bool) -> Response:
        return Response(render(output, thing), status=201 if created else 200)


class NovelsView(View):
    @operation("list_novels", Right.READ, {200: list_of("novels", shapes.NovelOut)}, query=PageQuery)
    def get(self, request: Request) -> Response:
        return self.page("novels", self.access.scope(Novel.objects.order_by("ref")), shapes.NovelOut)


class NovelView(_OfNovel):
    @operation("get_novel", Right.READ, {200: shapes.WholeNovelOut})
    def get(self, request: Request, novel: str) -> Response:
        return Response(render(shapes.WholeNovelOut, self.novel()))

    @operation(
        "put_novel",
        Right.WRITE,
        {200: shapes.NovelOut, 201: shapes.NovelOut},
        body=shapes.NovelIn,
        example={"title": "The Keeper"},
    )
    def put(self, request: Request, novel: str) -> Response:
        """Its chapters and elements are kept."""
        with transaction.atomic():
            found, created = changes.ensure_novel(self.access, novel)
            changes.save_novel(self.access, found, self.whole(shapes.NovelIn))
        return self.saved(shapes.NovelOut, found, created)

    @operation(
        "patch_novel", Right.WRITE, {200: shapes.NovelOut}, body=shapes.NovelIn, example={"progress": 0.4}
    )
    def patch(self, request: Request, novel: str) -> Response:
        changes.save_novel(self.access, found := self.novel(), self.body)
        return Response(render(shapes.NovelOut, found))

    @operation("delete_novel", Right.WRITE, {204: None})
    def delete(self, request: Request, novel: str) -> Response:
        changes.delete_novel(self.access, self.novel())
        return Response(status=204)


class ManuscriptView(_OfNovel):
    @operation(
        "put_manuscript", Right.WRITE, {200: shapes.ManuscriptOut}, query=shapes.ReplaceQuery, takes_file=True
    )
    def put(self, request: Request, novel: str) -> Response:
        """Splits a text or Markdown file into chapters with the ids "1", "2" and so on."""
        self.access.require_novel(novel)
        if request.content_type.startswith("multipart/"):
            raise Problem(Reason.UNSUPPORTED_MEDIA_TYPE, "Send the file's bytes as the body, not a form.")
        manuscript = read_file(request.stream.read(limits.FILE_BYTES + 1) if request.stream else b"")
        import_manuscript(self.access, novel, manuscript, self.query["replace"])
        return Response({name: len(part) for name, part in vars(manuscript).items()})


class ChaptersView(_OfNovel):
    @operation(
        "list_chapters",
        Right.READ,
        {200: list_of("chapters", shapes.ListedChapterOut)},
        query=shapes.ChaptersQuery,
    )
    def get(self, request: Request, novel: str) -> Response:
        """In order, without their text."""
        return self.page("chapters", self.novel().chapters.defer("text", "digest"), shapes.ListedChapterOut)

    @operation(
        "add_chapter", Right.WRITE, {201: shapes.ChapterOut}, body=shapes.NewChapterIn, example=_CHAPTER
    )
    def post(self, request: Request, novel: str) -> Response:
        found, ref = self.novel(), self.body.pop("id", None) or new_ref("ch")
        if found.chapters.filter(ref=ref).exists():
            raise Problem.at("id", "There is such a chapter. To replace it, use PUT.", Reason.IN_USE)
        return self.saved(shapes.ChapterOut, *changes.save_chapter(self.access, found, ref, self.body))


class ChapterView(_OfNovel):
    @operation("get_chapter", Right.READ, {200: shapes.ChapterOut})
    def get(self, request: Request, novel: str, chapter: str) -> Response:
        return Response(render(shapes.ChapterOut, changes.find(self.novel().chapters, chapter)))

    @operation(
        "put_chapter",
        Right.WRITE,
        {200: shapes.ChapterOut, 201: shapes.ChapterOut},
        body=shapes.ChapterIn,
        example=_CHAPTER,
    )
    def put(self, request: Request, novel: str, chapter: str) -> Response:
        """Makes the chapter, or sets the fields that are given. The others are kept, so no text is lost."""
        return self.saved(
            shapes.ChapterOut, *changes.save_chapter(self.access, self.novel(), chapter, self.body)
        )

    @operation(
        "patch_chapter", Right.WRITE, {200: shapes.ChapterOut}, body=shapes.ChapterIn, example={"number": 3}
    )
    def patch(self, request: Request, novel: str, chapter: str) -> Response:
        changes.find((found := self.novel()).chapters.only("pk"), chapter)
        return self.saved(shapes.ChapterOut, *changes.save_chapter(self.access, found, chapter, self.body))

    @operation("delete_chapter", Right.WRITE, {204: None})
    def delete(self, request: Request, novel: str, chapter: str) -> Response:
        changes.delete_chapter(self.access, changes.find(self.novel().chapters, chapter))
        return Response(status=204)


class ElementsView(_OfNovel):
    @operation(
        "list_elements", Right.READ, {200: list_of("elements", shapes.ElementOut)}, query=shapes.ElementsQuery
    )
    def get(self, request: Request, novel: str) -> Response:
        rows = self.novel().element_set.order_by("pk")
        return self.page(
            "elements",
            rows.filter(type=self.query["type"]) if "type" in self.query else rows,
            shapes.ElementOut,
        )


class ElementView(_OfNovel):
    @operation("get_element", Right.READ, {200: shapes.ElementOut})
    def get(self, request: Request, novel: str, element: str) -> Response:
        """Also gives its `appearances`: each chapter that names it, and how often."""
        found = changes.find((owner := self.novel()).element_set.all(), element)
        where = Story(owner).appearances([found.name, *(name for name, _ in found.other_names())])
        appearances = [{"chapter_id": leaf.chapter.ref, "count": len(places)} for leaf, places in where]
        return Response(render(shapes.ElementOut, found) | {"appearances": appearances})

    @operation(
        "put_element",
        Right.WRITE,
        {200: shapes.ElementOut, 201: shapes.ElementOut},
        body=shapes.ElementIn,
        example={"type": "character", "name": "Mira", "aliases": ["the keeper"], "importance": 0.9},
    )
    def put(self, request: Request, novel: str, element: str) -> Response:
        return self.saved(
            shapes.ElementOut,
            *changes.save_element(self.access, self.novel(), element, self.whole(shapes.ElementIn)),
        )

    @operation(
        "patch_element",
        Right.WRITE,
        {200: shapes.ElementOut},
        body=shapes.ElementEdit,
        example={"status": "missing"},
    )
    def patch(self, request: Request, novel: str, element: str) -> Response:
        changes.find((found := self.novel()).element_set.all(), element)
        return self.saved(shapes.ElementOut, *changes.save_element(self.access, found, element, self.body))

    @operation("delete_element", Right.WRITE, {204: None})
    def delete(self, request: Request, novel: str, element: str) -> Response:
        changes.delete_part(self.access, changes.find(self.novel().element_set.all(), element))
        return Response(status=204)


class LinksView(_OfNovel):
    @operation("list_links", Right.READ, {200: list_of("links", shapes.LinkOut)}, query=PageQuery)
    def get(self, request: Request, novel: str) -> Response:
        return self.page(
            "links", self.novel().link_set.select_related("source", "target").order_by("pk"), shapes.LinkOut
        )

    @operation(
        "save_link",
        Right.WRITE,
        {200: shapes.LinkOut, 201: shapes.LinkOut},
        body=shapes.LinkIn,
        example={"source": "mira", "target": "ferryman", "relationship": "sister of", "known_from": "22"},
    )
    def post(self, request: Request, novel: str) -> Response:
        """The same source, target and relationship again update the link."""
        found = self.novel()
        for end in ("source", "target"):
            if not (element := found.element_set.filter(ref=self.body[end]).first()):
                raise Problem.at(end, f"There is no element '{self.body[end]}'.", Reason.NOT_FOUND)
            self.body[end] = element
        return self.saved(shapes.LinkOut, *changes.save_link(self.access, found, self.body))


class LinkView(_OfNovel):
    @operation("delete_link", Right.WRITE, {204: None})
    def delete(self, request: Request, novel: str, link: str) -> Response:
        changes.delete_part(self.access, changes.find(self.novel().link_set.all(), link))
        return Response(status=204)


class NamesView(_OfNovel):
    @operation("list_names", Right.READ, {200: list_of("names", shapes.NameOut)}, query=PageQuery)
    def get(self, request: Request, novel: str) -> Response:
        """Names that recur in the text and belong to no element, the most used first."""
        found = Story(self.novel()).recognised
        shown = found[self.query["offset"] :][: self.query["limit"]]
        return Response({"names": [render(shapes.NameOut, entity) for entity in shown], "total": len(found)})
