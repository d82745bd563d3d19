"""Turning away the cells that name no firm, or cannot be trusted to name the right one."""

from collections.abc import Iterable
from functools import cached_property

from firmgraph.domain.firms import FirmReference
from firmgraph.domain.mentions import Source, Use
from firmgraph.ingest.clusters import other_id
from firmgraph.names.keys import any_names_similar
from firmgraph.names.placeholders import is_placeholder


class Screen:
    """Knows the ids and identifiers of the graph, and of the tables of firms being loaded."""

    def __init__(self, ids: Iterable[str], sources: Iterable[Source], contested: set[str]) -> None:
        self._ids = set(ids)
        self._sources = list(sources)
        # Ids that two firms have come with, and that wait for a review.
        self._contested = contested
        self._names_by_id: dict[str, tuple[str, ...]] = {}
        self._given_twice: set[str] = set()

    def add_table(self, source: Source) -> None:
        """Takes note of a table of firms of this load, whose ids its links may use."""
        for mention in source.mentions:
            if mention.id and mention.use is Use.ROW and not mention.fixed:
                names = (mention.name, *mention.aliases) if mention.name else ()
                earlier = self._names_by_id.setdefault(mention.id, names)
                if earlier and names and earlier != names and not any_names_similar(earlier, names):
                    self._given_twice.add(mention.id)
        self._ids.update(self._names_by_id)
        self._sources.append(source)
        vars(self).pop("_identifiers", None)

    def is_id(self, text: str) -> bool:
        """Whether the text is some firm's id or ticker."""
        return text in self._ids or not self._identifiers.isdisjoint(
            (other_id(text), f"ticker:{text}")
        )

    def checked(self, reference: FirmReference) -> FirmReference:
        """The reference, without a name that is a placeholder. ValueError to reject its row."""
        text = reference.text
        if text and not reference.identifiers:
            self._check_text(text)
            return reference
        name = reference.name or text
        if not name or (text and self.is_id(text)) or not is_placeholder(name):
            return reference
        if not (self.is_id(reference.id) or self._identifiers & {*reference.identifiers}):
            raise ValueError(f"{name!r} stands for no firm")
        return reference._replace(text="", name="")

    def _check_text(self, text: str) -> None:
        if text in self._given_twice:
            raise ValueError(f"two of these tables give the id {text!r}; load each source apart")
        if text in self._contested and text not in self._names_by_id:
            raise ValueError(f"two firms have had the id {text!r}; answer `firmgraph review` first")
        if not self.is_id(text) and is_placeholder(text):
            raise ValueError(f"{text!r} stands for no firm")

    @cached_property
    def _identifiers(self) -> set[str]:
        mentions = [mention for source in self._sources for mention in source.mentions]
        known = {identifier for m in mentions for identifier in m.as_found.identifiers}
        return known | {other_id(mention.id) for mention in mentions if mention.id}
