"""Counts, sorts and serialises words, as a test in Python might."""

import json
import re
from collections import Counter
from pathlib import Path

words = re.findall(r"\w+", Path("words.txt").read_text())
pairs = Counter(zip(words, words[1:], strict=False))
rows = [{"pair": " ".join(pair), "count": count} for pair, count in pairs.most_common(50_000)]
print(sum(len(row["pair"]) * row["count"] for row in json.loads(json.dumps(rows))))
