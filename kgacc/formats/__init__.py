"""Files and messages in and out. Readers yield plain records; the core validates them."""
