"""All that kgacc knows of the rows that its earlier releases stored."""
