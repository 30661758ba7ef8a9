"""The manual's own examples, so that what it says is what is tested."""

import re

from tests.support import ROOT


def example(page, containing):
    """The one block of code in docs/`page` that holds `containing`."""
    text = (ROOT / "docs" / page).read_text()
    blocks = re.findall(r"^```\w*\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
    (block,) = (block for block in blocks if containing in block)
    return block
