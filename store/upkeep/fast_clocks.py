"""Finding the records that were written under a clock that ran ahead of this one."""

from collections.abc import Iterable, Iterator

from pail.format.findings import WARNING, Finding
from pail.format.order import newest_by
from pail.format.records import Record, agent_of, observed
from pail.format.times import Time, later

TOLERANCE_S = 300
MAX_RECORDS_LISTED = 20
_CODE = "fast_clock"
# The field under which the newest store-wide record of each kind governs.
_GOVERNS_BY = {"define": "predicate", "setting": "name", "rule": "name"}


class FastClocks:
    """Is shown the records of a store, a few at a time, and then says which are ahead."""

    def __init__(self, now: Time, store_wide: list[Record]) -> None:
        self._limit = later(now, TOLERANCE_S * 10**6)
        self._records = self._ahead = 0
        self._listed: list[Record] = []
        for op, field in _GOVERNS_BY.items():
            self._note(newest_by(field, op, store_wide).values())

    def see(self, records: Iterable[Record]) -> None:
        """Takes records about a subject. Nothing can be done about a stub, so it is passed over."""
        self._note(record for record in records if record.get("op") != "erased")

    def _note(self, records: Iterable[Record]) -> None:
        for record in records:
            self._records += 1
            # One that a later writer saw has been put before that one, and does no harm.
            if min(observed(record), record["recorded_at"]) > self._limit:
                self._ahead += 1
                if len(self._listed) < MAX_RECORDS_LISTED:
                    self._listed.append(record)

    def findings(self) -> Iterator[Finding]:
        if self._ahead > 1 and 2 * self._ahead > self._records:
            message = f"most records ({self._ahead:,}) are dated after now, so this machine's clock is probably slow"
            yield Finding(_CODE, WARNING, message)
        for record in self._listed:
            what = (
                "record"
                if "subject" in record
                else f"{record['op']} record for {record[_GOVERNS_BY[record['op']]]}, id"
            )
            message = (
                f"the {what} {record['id']} was recorded at {record['recorded_at']}, which is still to come; "
                "state the value again or correct it, or check this machine's clock"
            )
            agent = agent_of(record) if "subject" in record else None
            yield Finding(_CODE, WARNING, message, None, None, agent, record.get("subject"), record.get("predicate"))
        if more := self._ahead - len(self._listed):
            yield Finding(_CODE, WARNING, f"{more:,} more records are dated after now")
