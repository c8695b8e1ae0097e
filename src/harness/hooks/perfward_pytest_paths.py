"""A plug-in that only asks a question: it prints the folders from which this pytest imports, each with a NUL
after it, and ends the process before any conftest.py or test is loaded. gate needs them in a scratch
checkout, as an editable install still leads to the user's own."""

import os
import sys

folders = list(sys.path)

# For a project that is not in one folder, setuptools installs a module that maps each package to its place.
for name, module in list(sys.modules.items()):
    if name.startswith("__editable___"):
        folders += [os.path.dirname(place) for place in getattr(module, "MAPPING", {}).values()]

for folder in dict.fromkeys(os.path.realpath(folder) for folder in folders):
    os.write(1, os.fsencode(folder) + b"\0")
os._exit(0)
