"""A second, slow reading of the query language that shares no code with the parser or the planner.

worlds      random graphs and tables of estimates, and probabilities by enumeration
queries     a query's tree, and its text in every spelling
generator   random queries
evaluation  the expected answer: list every estimate, and let Oxigraph evaluate
verdict     whether an answer is the expected one, and the smallest case in which it is not
"""
