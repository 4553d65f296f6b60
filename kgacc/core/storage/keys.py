"""The first byte of each kind of stored row. One store can hold a shard and the evaluator."""

# A shard's rows.
TRIPLE = b"t"  # subject, separator, priority
MEMBERSHIP = b"g"  # the same, then the name of a further graph that holds the triple
ANCHOR = b"a"  # stratum key, priority, subject
STRATUM = b"s"  # stratum key
ACTIVITY = b"y"
MARK = b"m"  # place in the ring
FIRST_WATCHED = b"w"  # subject, separator, priority; as rows of version 1 have them
INHERITED = b"i"  # triple id
TOTALS = b"n"
POOL_DEPTH = b"p"
GOLD = b"o"  # subject, separator, hash
GOLD_SUBJECT = b"u"  # subject
GOLD_COUNT = b"c"  # cell
GOLD_KS = b"k"
NAME = b"l"  # term, separator, predicate, separator, language
UNUSED_PREDICATES = b"j"
SHARD_SHAPE = b"b"

# The evaluator's rows.
VOTE = b"V"  # triple id, labeller
ISSUED = b"I"  # triple id
TASK = b"T"  # task id
ESTIMATE = b"E"
RETRACTED = b"R"  # triple id, labeller
LABELLER = b"L"  # name
LABEL_TOTALS = b"N"
LABEL_RULES = b"U"
TRACKED = b"K"  # subject, separator, piece
FIXES = b"X"
FIRST_GHOSTS = b"F"  # triple id; as rows of version 1 have them
GLOSS = b"G"  # term
JUDGEMENT = b"J"  # triple id
SCORE = b"S"  # triple id
LATE_JUDGEMENTS = b"Z"
JUDGE_TASK = b"Q"  # task id
SHAPE = b"B"
KEPT = b"W"  # priority, role
KEPT_COUNTS = b"C"
TRAITS = b"A"  # triple id
MOMENT = b"M"  # key of a mark's name, piece
HISTORY = b"H"  # version
REFUSALS = b"#refusals"

# A runner's own rows.
SETTINGS = b"#settings"
VERSION = b"#version"
PROGRESS = b"#stage"
FIRST_PROGRESS = b"#progress"  # as workers of wire version 1 keep it
