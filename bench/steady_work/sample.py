"""Counts and sorts random words, with a generator that Python has seeded by getrandom."""

import random
from collections import Counter

words = Counter("".join(random.choices("etaoin", k=random.randint(2, 6))) for _ in range(20_000))
print(sorted(words.items(), key=lambda pair: (-pair[1], pair[0]))[0])
