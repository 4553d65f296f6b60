"""From figures to work: what the targets still need, and which triples to ask about first."""
