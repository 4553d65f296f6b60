"""The first byte of each kind of stored row. One store can hold a shard and the evaluator.

`migrations.old_rows` lists the bytes that earlier versions used.
"""

# A shard's rows, which alone begin with a small letter.
TRIPLE = b"t"  # subject, separator, priority
MEMBERSHIP = b"g"  # the same, then the name of a further graph that holds the triple
ANCHOR = b"a"  # stratum key, priority, subject
STRATUM = b"d"  # stratum key
ACTIVITY = b"y"
AUDITED = b"m"  # place in the ring
ORDERS = b"r"
TOTALS = b"n"
POOL_DEPTH = b"p"
GOLD = b"o"  # subject, separator, hash
GOLD_SUBJECT = b"u"  # subject
GOLD_COUNT = b"c"  # cell
GOLD_KS = b"k"
NAME = b"l"  # term, separator, predicate, separator, language
UNUSED_PREDICATES = b"j"
SHARD_SHAPE = b"b"
FINDING = b"f"  # priority
FINDING_BACK = b"e"  # triple id
BATCH = b"x"  # name
DAYS = b"w"  # the key that a stratum's reservoir would have

# The evaluator's rows.
VOTE = b"V"  # triple id, labeller
ISSUED = b"I"  # triple id
TASK = b"T"  # task id
ESTIMATE = b"E"
RETRACTED = b"R"  # triple id, labeller
VOTE_TRAIL = b"#votes"
LABELLER = b"L"  # name
LABEL_TOTALS = b"N"
LABEL_RULES = b"U"
TERM_NAME = b"G"  # term
NAME_SEEN = b"$"  # key of a term, language
JUDGEMENT = b"J"  # triple id
SCORE = b"S"  # triple id
LATE_JUDGEMENTS = b"Z"
JUDGE_TASK = b"Q"  # task id
SHAPE = b"B"
PANELS = b"O"  # part, group key, item, piece
ALARMS = b"#alarms"
UNASKED = b"#unasked"  # piece
TURNOVER = b"#turnover"
GONE = b"Y"  # triple id
SAMPLE = b"@"  # part, group key, item, piece
SAMPLE_SERIAL = b"#sample"
MARK = b"%"  # key of a mark's name
MARK_PART = b"^"  # key of a mark's name, part, piece
AGENDA = b"#agenda"
COMPARISON_TASK = b"~"  # task id
QUEUED_FINDING = b"!"  # triple id
RETURNED = b"<"  # triple id
FINDINGS_BEGUN = b"#findings"
SHEET = b"="  # key of a person's name, piece
HISTORY = b"H"  # version
DAY = b"*"  # days since 1970
LAST_DAY = b"#day"
JOURNAL = b"&"  # time, hash
LOADS = b"#loads"
SETTLED_DELETES = b"#unmatched"
REFUSALS = b"#refusals"
WINDOW = b"+"  # day, piece
TREND = b"#trend"  # piece
ALERT = b"?"  # id
NEWS = b"#news"  # key of a subject, piece

# A runner's own rows.
SETTINGS = b"#settings"
VERSION = b"#version"
PROGRESS = b"#stage"
