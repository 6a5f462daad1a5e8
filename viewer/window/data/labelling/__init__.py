"""The Data page's Questions, Suggested and Doubtful.

view        the three columns, and the work that keeps them up to date
learning    the learner, which is made once for a set of pictures
class_list  the classes with their keys, and a box for a new one
worklist    a grid of pictures to work through; questions, suggested and doubtful are its kinds
"""
