"""`python -m docs.generate`"""

from docs.generate import api, commands
from docs.generate.markdown import DOCS

for name, page in (("commands.md", commands.page), ("api.md", api.page)):
    (DOCS / name).write_text(page(), "utf-8")
    print(f"Wrote docs/{name}")
