"""What the explorer shows one person: their profile, their list with its whys, and questions."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from tastebits.api.model import Model
from tastebits.data.ids import Id
from tastebits.data.table import Table
from tastebits.models.interests.profiles import STATES, InterestProfiles
from tastebits.ranking.reasons import NO_HISTORY
from tastebits.web.explorer.exhibit import Exhibit
from tastebits.web.wording import shorten

Row = dict[str, Any]

_LISTED = 10
_QUESTIONS = 30
_TO_THE_USER = {
    "user offset": "how high you rate in general",
    "the rest of the history": "your other items",
    "the rest of the profile": "the rest of your profile",
    "disliked items": "what you turned down",
    "predicted rating": "your predicted rating",
}


@dataclass(frozen=True)
class Visitor:
    """Someone, in a model that answers for them."""

    exhibit: Exhibit
    model: Model
    user: Id

    def view(self, order: str, genre: str, skipped: list[str]) -> Row:
        """An order or a genre that this model lacks is passed over, and the view says so."""
        exhibit = self.exhibit
        order = order if order in exhibit.orders else "both"
        genre = genre if genre in exhibit.genres else ""
        listed = self.model.recommend(
            self.user, _LISTED, order, genre=[genre] if genre else None,  # type: ignore[arg-type]
            min_ratings=exhibit.well_known_from if order == "rating" and not genre else None,
        )  # fmt: skip
        has_tastes = exhibit.has_interests or exhibit.has_bits
        return {
            "order": order,
            "genre": genre,
            "list": [self._listed(row, order) for row in listed],
            "profile": self._profile() if has_tastes else [],
            "edits": self._edits(),
            "questions": list(map(named, self._questions(has_tastes, skipped))),
            "position": exhibit.item_map and exhibit.item_map.place(self.model, self.user),
        }

    def _listed(self, row: Row, order: str) -> Row:
        by_rating = order == "rating"
        why = self.model.explain(self.user, row["item"], by="both" if by_rating else order)
        return named(row) | {
            "prediction": row.get("prediction"),
            "reason": self._reason(row),
            "interest": row.get("interest"),
            "parts": self._parts(why),
            "ranking": [] if by_rating else self._parts(why.ranking),
        }

    def _reason(self, row: Row) -> str:
        if NO_HISTORY in row["reason"] and row.get("interest") is not None:
            return f"You picked “{self.exhibit.interest_names[row['interest']]}”."
        return shorten(row["reason"].replace(NO_HISTORY, ""), 1000)  # the page says that once

    def _parts(self, table: Table) -> list[Row]:
        """Speak to the user, and quote an interest's name, which has commas of its own."""
        parts = []
        for row in table:
            words = shorten(_TO_THE_USER.get(row["part"], row["part"]))
            if words == "popularity" and row["value"] < 0:
                continue  # it is then only the level from which the scorer starts
            if row.get("interest") is not None:
                name = self.exhibit.interest_names[row["interest"]]
                words = words.replace(name, f"“{name}”")
            parts.append({"part": words, "value": row["value"]})
        return parts

    def _profile(self) -> list[Row]:
        kept = ("interest", "state", "bit", "on", "sure", "set_by_hand")
        return [
            {name: row[name] for name in kept if name in row}
            | {"evidence": shorten(row.get("evidence", ""), 1000)}
            | {"is_inferred": not row.get("items")}
            for row in self.model.profile(self.user)
        ]

    def _edits(self) -> dict[int, str]:
        """Return the interests that were set by hand. A profile leaves out the neutral ones."""
        contents = self.model.contents
        if not isinstance(contents.learned, InterestProfiles):
            return {}
        edits = contents.learned.edits(contents.one_user(self.user))[0]
        return {int(interest): STATES[edits[interest]] for interest in np.flatnonzero(edits >= 0)}

    def _questions(self, has_tastes: bool, skipped: list[str]) -> Table:
        if has_tastes:
            return self.model.questions(self.user, _QUESTIONS, skipped)
        return self.model.recommend(self.user, _QUESTIONS, "popularity", deny=skipped)


def named(row: Row) -> Row:
    """An id goes as text, since a browser's numbers hold only 15 digits."""
    return {"item": str(row["item"]), "title": shorten(row["title"])}
