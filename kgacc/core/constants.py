"""Every tuned number of the statistics, with its reason. Limits on sizes stand beside the code they guard."""

# Which draws count

# This many unlabelled draws in a row end the part of a sample that counts, so reports need go no deeper.
GAP = 100
# Small strata get few of a sheet's tasks, so depths go with the root of a stratum's share, down to this part.
LEAST_DEPTH = 0.16
# No more than this many times 1/ε² draws count. An accuracy of 0.5 needs about 1/ε².
MOST_DRAWS = 25
# The standard deviations of a draw's value and of a single verdict on a typical graph. Choices that must
# not depend on how the verdicts came out use these in place of the sample's own.
DRAW_DEVIATION = 0.25
TRIPLE_DEVIATION = 0.375

# Following changes

# The graph's changes are measured on this many times 1/ε² anchors. The error that this leaves in the
# shares added and deleted is then a few per cent of the interval's variance.
FIRST_PHASE_SIZE = 5
# That first phase is also at least this many times as deep as the draws shown, so most of it is unseen.
FIRST_PHASE_FACTOR = 3
# A new order passes at most this many triples for each one labelled, or the least number, which bounds a
# shard's reserve. The labelled triples that it may then meet again are one in so many.
PASSED_PER_LABEL = 50
LEAST_PASSED = 25_000

# The alarm

# The p-values that raise it. Findings are what owners act on, so they get most of the false alarms.
FINDINGS_LEVEL = 0.02
OTHERS_LEVEL = 0.003
# A count this many times its expectation holds the checkpoint back, so that a slow drip adds up.
ODD_RATIO = 2
# Open tasks get deleted now and then by hand, so it takes this many entities to raise the alarm.
LEAST_ASKED = 3
# The log likelihood ratio from which an owner is known to act on verdicts, and the most that is kept,
# so that it lapses after about eight findings have gone by chance.
KNOWN_EVIDENCE = 4.6
MOST_EVIDENCE = 7.0
# The part of the first phase that a short audit in another copy of the state would have shown.
FRONT_SHARE = 0.05
# A group with findings in this many entities can clear itself of an alarm that others have raised.
# With fewer, the groups that happened to look clean would be the ones that are kept.
OWN_FINDINGS = 10

# Carrying

# Once this share of the graph has changed since a panel was frozen, it is dropped.
MOST_CHANGED = 1.0
# Past this share, fresh draws are cheaper than labelling the changes.
WORTH_CARRYING = 0.5
# A judge makes fresh draws cheaper, and does nothing for the changes.
WORTH_CARRYING_JUDGED = 0.125

# Planning

# Until its own labels say otherwise, a sample is expected to be like this many draws at this accuracy.
PRIOR_DRAWS = 5
TYPICAL_ACCURACY = 0.9
# More groups than this get draws by size alone. Each has so few that those which look good by luck would
# get no more, and the estimate would lean up by over two points.
MOST_NEYMAN_GROUPS = 12
# A stratum that stops on its own verdicts is biased by about this many standard errors, times the share of
# its draws that they called for. It was measured on 100 strata, above a floor and below it.
STOPPING_BIAS = 0.8
# The first sheet is long enough for a forecast, and too short to meet a margin by luck.
FIRST_TASKS = 30

# Floors

# The shares of its wealth that a bet risks on each draw. Small ones win near the floor, large ones far off.
STAKES = (0.1, 0.25, 0.5, 0.9)
# The fewest draws that a floor asks for at a time.
LEAST_STEP = 3
# A stratum that looks bad goes on this much further before the others get their turn.
SUSPECT_LEAD = 8

# "Unsure"

# The share of "unsure" is not trusted before this many draws.
DRAWS_BEFORE_STALLING = 50
# A lone labeller is stopped when "unsure" would multiply the cost by more than this.
MOST_UNSURE_COST = 1.5
# A team is stopped when what stays unsure takes this share of the margin.
TEAM_UNSURE_SHARE = 0.8

# Labellers who can be wrong

# A team's first triples go to a second person, and after them this share. At an error rate of 10%, that many
# show three disagreements or more nine times in ten.
FIRST_DOUBLED = 30
USUAL_DOUBLE_SHARE = 0.1
# One verdict is enough while a person's error rate is shown to be under this share of ε.
TOLERATED_ERROR = 1 / 3
# The owner is warned when people's errors could move the figure by this share of the margin.
WORRYING_SHIFT = 0.5
# One disagreement may be a slip.
LEAST_DISAGREEMENTS = 2

# A judge

# It sees this many times 1/ε² draws, which leaves its own mean a fifth of the variance or less.
JUDGED_DRAWS = 5
# People's time counts, so labellers who act as the judge see fewer. More would hardly help a reviewer.
LABELLED_DRAWS = 1
# A judge that explains less of the variance is not worth the risk of fitting it.
LEAST_EXPLAINED = 0.15
# The weight of each of two made-up draws, on which the judge is as wrong as it can be.
JUDGE_DOUBT = 0.25
# The share of the interval's risk that a blind spot may take. The other end then hardly needs any.
BLIND_RISK = 0.75
# By this many standard deviations, the labelled draws differ from the other judged ones only for a reason.
UNLIKE_DEVIATIONS = 3.5
# Under this probability, a judge doubts a triple.
DOUBTED = 0.5
# Scores beyond these quantiles count as at them, so that one outlier cannot flatten the rest.
SCORE_RANGE = (0.01, 0.99)

# Comparing two versions

# A mark keeps this many times 1/ε² triples. Versions with nothing in common need 15/ε² at the last look.
SKETCH_TRIPLES = 16
# A later version that is larger gives up to this many times as many, so that the mark's still all count.
SKETCH_GROWTH = 8
# The looks, as multiples of the sample that gives the margin at an accuracy of 0.5. At the last, equal
# versions end within ±ε 99 times in 100.
LOOKS = (0.14, 0.28, 0.55, 1.1, 2.2, 4.4)
# Unchanged triples that can move the difference by at most this share of ε are not asked about.
NEGLIGIBLE_KEPT = 0.2
# A comparison stands until this share of ε of the graph has changed again.
MOST_DRIFT = 0.2

# The window

# Its trend is against this many windows before it.
BASELINE_WINDOWS = 4
# The standard errors from which the trend turns. Read daily, 3 gave three false `worse` in four years.
TREND_CUTOFF = 3.2
# Its frozen draws follow deletes until this many times ε of it has gone unseen, or a quarter as much if
# those deletes have spared the correct triples. Then the day that has lost most is sampled afresh.
MOST_UNSEEN_LOSS = 2

# Slices

# With fewer labelled draws than this, a slice's figure says next to nothing.
ENOUGH_DRAWS = 10
