"""The types that the methods of `Memory` return."""

from pail.format.beliefs import Belief as Belief
from pail.format.beliefs import Event as Event
from pail.format.definition import Definition as Definition
from pail.format.findings import Finding as Finding
from pail.store.brief.compose import Brief as Brief
from pail.store.exchange.changes import Change as Change
from pail.store.exchange.editing import Edited as Edited
from pail.store.exchange.exporting import Exported as Exported
from pail.store.exchange.importing import Imported as Imported
from pail.store.files.merging import Compacted as Compacted
from pail.store.files.sync import Synced as Synced
from pail.store.librarian.filing import Extracted as Extracted
from pail.store.reading.log import Write as Write
from pail.store.reasoning.answers import Answer as Answer
from pail.store.reasoning.proofs import Proof as Proof
from pail.store.reasoning.rules import StoredRule as StoredRule
from pail.store.upkeep.links.maintain import Action as Action
from pail.store.upkeep.links.reading import Shown as Shown
from pail.store.writing.agents import Agent as Agent
from pail.store.writing.batch import Loaded as Loaded
from pail.store.writing.forgetting import Forgotten as Forgotten
from pail.store.writing.remembering import Remembered as Remembered
from pail.store.writing.renaming import Renamed as Renamed
from pail.store.writing.review import Proposal as Proposal
from pail.store.writing.review import Reviewed as Reviewed
from pail.store.writing.undo import Undone as Undone
