"""Penn Treebank brackets: `(S (NP dogs) (VP bark))`. Words are leaves, and nothing is escaped."""

from treevec.formats.base import Format
from treevec.formats.brackets.detection import looks_like
from treevec.formats.brackets.reader import read
from treevec.formats.brackets.writer import write

FORMAT = Format("brackets", looks_like, read, write)
