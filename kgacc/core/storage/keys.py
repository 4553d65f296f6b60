"""The first byte of each kind of stored row. One store can hold a shard and the evaluator."""

# A shard's rows.
TRIPLE = b"t"  # subject, separator, priority
MEMBERSHIP = b"g"  # the same, then the name of a further graph that holds the triple
ANCHOR = b"a"  # stratum key, priority, subject
STRATUM = b"s"  # stratum key
WATCHED = b"w"  # subject, separator, priority
TOTALS = b"n"
POOL_DEPTH = b"p"
GOLD = b"o"  # subject, separator, hash
GOLD_SUBJECT = b"u"  # subject
GOLD_COUNT = b"c"  # cell
GOLD_KS = b"k"

# The evaluator's rows.
VOTE = b"V"  # triple id, labeller
ISSUED = b"I"  # triple id
TASK = b"T"  # task id
ESTIMATE = b"E"
DELETION_STATUS = b"F"  # triple id
DELETES_SEEN = b"D"  # stratum key
DELETE_WINDOWS = b"P"
HISTORY = b"H"  # version

# A runner's own rows.
SETTINGS = b"#settings"
VERSION = b"#version"
PROGRESS = b"#stage"
FIRST_PROGRESS = b"#progress"  # as workers of wire version 1 keep it
REFUSALS = b"#refusals"
