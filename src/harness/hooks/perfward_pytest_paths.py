"""A plug-in that only asks a question, and ends the process before any conftest.py or test is loaded. gate
asks it in a scratch checkout, where an installed project still leads to the user's files.

It prints the folders from which pytest imports and, after a "!", those that were installed as a copy. A NUL
follows each."""

import glob
import json
import os
import sys
from urllib.parse import unquote

folders = list(sys.path)

# For a project that is not in one folder, setuptools installs a module that maps each package to its place.
for name, module in list(sys.modules.items()):
    if name.startswith("__editable___"):
        folders += [os.path.dirname(place) for place in getattr(module, "MAPPING", {}).values()]

answers = [os.path.realpath(folder) for folder in folders]
for folder in sys.path:
    for path in glob.glob(os.path.join(glob.escape(folder), "*.dist-info", "direct_url.json")):
        with open(path, "rb") as file:
            origin = json.load(file)
        if "dir_info" in origin and not origin["dir_info"].get("editable"):
            answers.append("!" + os.path.realpath(unquote(origin["url"].partition("://")[2])))

for answer in dict.fromkeys(answers):
    os.write(1, os.fsencode(answer) + b"\0")
os._exit(0)
