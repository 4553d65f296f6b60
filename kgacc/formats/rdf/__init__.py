"""RDF's syntaxes, and SPARQL."""
