"""Files and messages in and out. One set of readers serves the commands and the worker."""
