"""A page as a tree of components, and the ways to read one: selectors, queries and an outline."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from memory.core.errors import Problem, Reason

INPUTS = ("TextInput", "Select", "Checkbox")
FOCUSABLE = (*INPUTS, "Link", "Button", "ListItem")
_WIDTH = 12
_PART = re.compile(
    r"""#(?P<id>[^\s.\[#]+)|\.(?P<type>\w+)|\[\s*+(?P<key>(?:\s*+[^=\]\s])++)\s*+=\s*+"""
    r"""(?P<value>"(?:[^"\\]|\\.)*+"|'[^']*+'|[^\]"']*+)\s*+\]"""
)


@dataclass
class Component:
    id: str
    type: str
    props: dict[str, Any] = field(default_factory=dict)
    state: dict[str, Any] = field(default_factory=dict)
    children: list["Component"] = field(default_factory=list)
    visible: bool = True
    disabled: bool = False
    # Set by `Tree`.
    parent: "Component | None" = None
    rect: dict[str, int] = field(default_factory=dict)
    # Not shown. For an input, its bound field; for a button, what it adds to the form that it submits.
    source: Any = None

    def shown(self) -> dict[str, Any]:
        plain = {
            name: getattr(self, name)
            for name in ("id", "type", "props", "state", "rect", "visible", "disabled")
        }
        return plain | {
            "parent_id": self.parent.id if self.parent else None,
            "children": [c.id for c in self.children],
        }

    def path(self) -> list[str]:
        return [*(self.parent.path() if self.parent else ()), self.id]


class Tree:
    """`rect` is a grid 12 wide. Each has a row of its own, but a Toolbar's or ListItem's children share one."""

    def __init__(self, root: Component) -> None:
        self.root, self.by_id = root, dict[str, Component]()
        self._place(root, 0, 0, _WIDTH)

    def _place(self, component: Component, x: int, y: int, width: int) -> int:
        self.by_id[component.id], height = component, 0
        for place, child in enumerate(component.children):
            child.parent = component
            if component.type in ("Toolbar", "ListItem"):
                height = max(
                    height, place // _WIDTH + self._place(child, place % _WIDTH, y + place // _WIDTH, 1)
                )
            else:
                height += self._place(child, x, y + height, width)
        component.rect = {"x": x, "y": y, "width": width, "height": max(height, 1)}
        return max(height, 1)

    def get(self, target: str) -> Component:
        if found := self.by_id.get(target.removeprefix("#")):
            return found
        raise Problem.at("target", f"This page has no component '{target}'.", Reason.NOT_FOUND)

    def find(self, selector: str) -> list[Component]:
        parts = list(_PART.finditer(selector := selector.strip()))
        if not parts or "".join(part[0] for part in parts) != selector:
            raise Problem.at("selector", 'Use #id, .Type and [key="value"], alone or joined.')
        return [
            component for component in self.by_id.values() if all(_fits(component, part) for part in parts)
        ]

    def query(self, asked: Mapping[str, Any]) -> dict[str, Any]:
        """One component's state, or several components' by id. `state_key` and `value` narrow it."""
        key = asked.get("state_key")

        def narrowed(component: Component) -> dict[str, Any]:
            return {key: component.state.get(key)} if key else component.state

        if asked.get("component_id"):
            return narrowed(self.get(asked["component_id"]))
        found = self.find(asked["selector"]) if asked.get("selector") else self.by_id.values()
        found = [
            c for c in found if asked.get("component_type") in (None, c.type) and (not key or key in c.state)
        ]
        return {
            c.id: narrowed(c) for c in found if "value" not in asked or asked["value"] in narrowed(c).values()
        }

    def holds(self, condition: Mapping[str, Any]) -> bool:
        found, key = self.find(condition["selector"]), condition.get("state_key")
        if not key:
            return any(component.visible for component in found)
        values = [component.state[key] for component in found if key in component.state]
        return condition["equals"] in values if "equals" in condition else any(values)

    def neighbour(self, focus: str, direction: str) -> Component:
        order = [c for c in self.by_id.values() if c.type in FOCUSABLE and c.visible and not c.disabled]
        here = next((place for place, component in enumerate(order) if component.id == focus), None)
        if here is None or direction in ("first", "last"):
            return order[-1 if direction in ("last", "previous", "up", "left") else 0]
        if direction in ("next", "previous"):
            return order[(here + (1 if direction == "next" else -1)) % len(order)]
        x, y = order[here].rect["x"], order[here].rect["y"]
        ahead = order[here + 1 :] if direction in ("down", "right") else order[:here][::-1]
        ahead = [c for c in ahead if (c.rect["y"] == y) == (direction in ("left", "right"))]
        if not ahead:
            raise Problem.at("payload", f"There is nothing {direction} from '{focus}'.")
        return min(ahead, key=lambda c: (abs(c.rect["y"] - y), abs(c.rect["x"] - x)))

    def outline(self) -> str:
        return "\n".join(_lines(self.root))


def _fits(component: Component, part: re.Match[str]) -> bool:
    if not part["key"]:
        return component.id == part["id"] or component.type == part["type"]
    wanted = part["value"]
    wanted = re.sub(r"\\(.)", r"\1", wanted[1:-1]) if wanted[:1] in ('"', "'") else wanted.strip()
    own = {
        "id": component.id,
        "type": component.type,
        "visible": component.visible,
        "disabled": component.disabled,
    }
    values = [where[part["key"]] for where in (component.state, component.props, own) if part["key"] in where]
    return any(wanted == (value if isinstance(value, str) else json.dumps(value)) for value in values)


def _quoted(value: Any) -> str:
    """Users' words are always quoted, so that they cannot pass for a line of the outline."""
    text = json.dumps(value, ensure_ascii=False)
    return text if len(text) <= 400 else f"{json.dumps(str(value)[:400], ensure_ascii=False)}…"


def _lines(component: Component) -> Iterator[str]:
    props, state = component.props, component.state
    if component.id == "nav":
        yield f"nav: {' '.join(child.id for child in component.children)}"
        return
    if component.type == "ListItem":
        yield " ".join([component.id, *map(_quoted, state.get("columns", state).values())])
        return
    # A label that only repeats the id says nothing.
    label = props.get("label", "")
    words = [
        component.id,
        component.type,
        *([_quoted(label)] if label.lower().replace(" ", "_") not in component.id else []),
    ]
    words += [f"{name}={_quoted(value)}" for name, value in state.items() if value not in ("", [], None)]
    words += [
        flag
        for flag, is_set in (("required", props.get("required")), ("disabled", component.disabled))
        if is_set
    ]
    if options := [option for option in props.get("options", ()) if option["value"]]:
        names = [
            o["value"]
            if (o["value"].isalpha() and o["value"] != "True") or "_" in o["value"]
            else f"{o['value']}={_quoted(o['label'])}"
            for o in options[:12]
        ]
        words.append(f"[{'|'.join(names)}{'|…' * (len(options) > 12)}]")
    words += [" | ".join(props["columns"])] if "columns" in props else []
    if component.visible and (len(words) > 2 or (not component.children and component.type in FOCUSABLE)):
        yield " ".join(words)
    for child in component.children:
        yield from _lines(child)
