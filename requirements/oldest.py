"""Print the lowest version that pyproject.toml allows of each dependency, as constraints for pip."""

import re
import tomllib
from pathlib import Path

project = tomllib.loads(Path("pyproject.toml").read_text())["project"]
extras = project["optional-dependencies"]
for requirement in project["dependencies"] + extras["edit"] + extras["postgres"] + extras["sklearn"]:
    print(re.sub(r"(\[.*\])?>=", "==", requirement))
