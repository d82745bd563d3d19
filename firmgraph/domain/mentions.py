"""What imports say about firms. Every firm in the graph is a cluster of these mentions."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

# Stands for the import of whatever was written in Cypher. It is never undone.
NO_IMPORT = ""


class Use(StrEnum):
    """Why a firm is mentioned. Only a row or a link's end can bring one into being."""

    ROW = "row"
    LINK_END = "link end"
    # It adds fields to a firm, or ties a link that was added by hand to it, if the firm is there.
    POINTER = "pointer"
    # An end of a corrected link. The correction says nothing unless some other import has the link.
    AMENDMENT = "amendment"
    EDIT = "edit"
    # It points to a firm as an edit does, with what a fetch has found. That only fills gaps.
    FILL = "fill"
    REMOVAL = "removal"
    # These come in pairs: the firm to keep and the other, or the two ends of the link.
    MERGE = "merge"
    LINK_REMOVAL = "link removal"
    # The first is of the firm that stays, and the others of the firm that is parted from it.
    SPLIT = "split"

    @property
    def makes_firm(self) -> bool:
        return self in _MAKING_FIRMS


_MAKING_FIRMS = (Use.ROW, Use.LINK_END)


class Mention(NamedTuple):
    """One way in which an import refers to a firm. `text` may be an id, an identifier or a name."""

    use: Use
    text: str = ""
    id: str = ""
    name: str = ""
    identifiers: tuple[str, ...] = ()
    country: str = ""
    # Whether the firm was stored under `id` before it had mentions. Two such are never joined.
    fixed: bool = False
    aliases: tuple[str, ...] = ()
    # The names of the other fields that it gives. Their values are large, and are kept apart.
    stated: tuple[str, ...] = ()
    # The country that an edit or a fill gives its firm.
    new_country: str = ""
    # Lone letters. It counts only while some other mention has one as its id or ticker.
    awaits: str = ""
    # The type and direction of the collaboration that is removed, as in an edge's key.
    qualifier: str = ""
    # The public source that it is from, such as "listed". Empty if it is the user's own.
    fetched_from: str = ""
    # What the source of a fill calls the firm. Its other names are the `aliases`.
    new_name: str = ""
    new_identifiers: tuple[str, ...] = ()
    # The columns, "a" or "b" or both, that have its `text` and may hold either ids or names.
    columns: str = ""

    @property
    def identity(self) -> tuple[object, ...]:
        """Equal for mentions that refer to their firm in the same words."""
        return self[1:7]

    @property
    def as_found(self) -> "Mention":
        """A fill in its source's words, and not those that it points with. Any other as it is."""
        if self.use is not Use.FILL:
            return self
        identity = ("", "", self.new_name, self.new_identifiers, self.new_country, False)
        return Mention(Use.ROW, *identity, self.aliases, fetched_from=self.fetched_from)

    @property
    def label(self) -> str:
        """What it calls its firm."""
        return self.name or self.text or self.id or self.identifiers[0]

    @property
    def is_bare(self) -> bool:
        """Whether it adds nothing to a firm that is there without it."""
        says_more = self.identifiers or self.stated or self.awaits
        return bool(self.text) and not says_more and self.use is Use.LINK_END


@dataclass(eq=False)
class Source:
    """One import's mentions, and the firm that each is stored as."""

    import_id: str
    # Its place among the imports when it was first loaded, and when it was last loaded.
    first_load: int = 0
    last_load: int = 0
    # The tables of firms that were loaded with it, whose ids its links mean.
    loaded_with: tuple[str, ...] = ()
    # The kinds of table that it holds.
    kinds: tuple[str, ...] = ()
    undone: bool = False
    mentions: list[Mention] = field(default_factory=list)
    # "" where it has no firm. None where its firm was deleted in Cypher, which silences it.
    firms: list[str | None] = field(default_factory=list)

    def members(self) -> Iterator["Member"]:
        """The mentions that are in force."""
        if not self.undone:
            for index, mention in enumerate(self.mentions):
                if self.firms[index] is not None:
                    yield Member(self, index, mention)


class Member(NamedTuple):
    """A mention, with its place in its source."""

    source: Source
    position: int
    mention: Mention

    @property
    def stored(self) -> Mention:
        """The mention as its source has it. Matching may have read its text as an id or a name."""
        return self.source.mentions[self.position]

    @property
    def key(self) -> str:
        return mention_key(self.source.import_id, self.position)


def mention_key(import_id: str, position: int) -> str:
    return f"{import_id}:{position}"
