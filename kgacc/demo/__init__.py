"""A generated graph that anyone can check, and the story that `kgacc demo` tells with it."""
