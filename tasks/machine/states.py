"""Which classes count as working, idle or stopped."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from nnlite import NnliteError

from ..files.text import class_key, key, one_line

STATES = ("working", "idle", "stopped")
#: Class names that say their state.
NAMES = {
    "working": ("working", "work", "作业", "正常作业", "工作"),
    "idle": ("idle", "idling", "standby", "怠速"),
    "stopped": ("stopped", "stop", "off", "background", "silence", "停止"),
}
States = Mapping[str, Sequence[str]]


def named_state(name: str) -> str | None:
    """The state that a class's name says, if any."""
    return next((state for state in STATES if key(name) in NAMES[state]), None)


def assign(
    classes: Sequence[str], states: States | None = None, saved: Mapping[str, str] | None = None
) -> dict[str, str]:
    """The state of each class that has one: by `states`, else as `saved`, else by its name.

    `states` is as {"idle": ["sleeping", "waiting"]}. If it leaves only "working" without a
    class, the remaining classes are working.
    """
    found = dict(saved or {})
    for name in classes:
        state = named_state(name)
        if state:
            found.setdefault(name, state)
    spelt, chosen = {class_key(name): name for name in classes}, dict[str, str]()
    for state, names in (states or {}).items():
        if key(state) not in STATES:
            raise NnliteError(f"`states=`: {state!r} is no state; use working, idle or stopped")
        for name in [names] if isinstance(names, str) else names:
            if class_key(name) not in spelt:
                raise NnliteError(
                    f"`states=`: there is no class {name!r}; choose from {', '.join(classes)}"
                )
            if chosen.setdefault(spelt[class_key(name)], key(state)) != key(state):
                raise NnliteError(f"`states=`: {name!r} is given two states; keep one")
    found |= chosen
    if states and set(found.values()) == {"idle", "stopped"}:
        found = dict.fromkeys(classes, "working") | found
    return {name: found[name] for name in classes if name in found}


def missing_states(classes: Sequence[str], states: Mapping[str, str]) -> str:
    """A sentence on the classes without a state, or "" if all have one."""
    left = [name for name in classes if name not in states]
    if not left:
        return ""
    return (
        f"Utilisation needs a state for {one_line(', '.join(left))}: say which classes are "
        "working, idle and stopped with `states=`."
    )
