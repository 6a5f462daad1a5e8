"""The trainable similarity with one class: prototypes are good parts, and the worst matches decide.

matching     each square's best match among the prototypes
reference    what good squares are like, and how far a new square departs from them
scales       the fine and the coarse grid, and how their departures are joined
synthetic    defects that are drawn on good pictures
comparison   one part's heat and matches, as pages and tables show them
classes      which labels are good, and which defective
classifier   OneClassSimilarity, with its threshold and explanations
"""
